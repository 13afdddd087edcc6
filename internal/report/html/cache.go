package html

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/result"
)

func (d *Document) cache(s *result.Summary) {
	var tiers []result.Tier
	if s.Cluster != nil {
		tiers = s.Cluster.Tiers
	}
	if s.Cache == nil || s.Cache.HitRate == 0 && tiers == nil {
		return
	}
	d.Section("Cache")
	bars := chart.Bars{Title: "Where prompt tokens came from", Wide: true, X: chart.Axis{Title: "share of prompt tokens", Unit: "share"}}
	add := func(name string, share float64, color chart.Color) {
		bars.Rows = append(bars.Rows, chart.Bar(name, share, page.Percent(share), color))
	}
	hitRate, nearest := s.Cache.HitRate, "GPU cache"
	if s.Cluster == nil {
		nearest = "the server's cache"
	}
	if tiers != nil {
		hitRate = wholeRunHitRate(s.Cluster)
		bars.Note = "Over the whole run, with any warm-up"
	}
	inTiers := 0.0
	for _, tier := range tiers {
		inTiers += tier.HitRate
	}
	add(nearest, max(hitRate-inTiers, 0), chart.Palette(0))
	for i, tier := range tiers {
		add(tier.Name, tier.HitRate, chart.Palette(2+i))
	}
	add("computed", 1-hitRate, chart.Muted)
	d.Charts(bars)
	d.Text(func(p *page.Page) { report.Tiers(p, tiers) })
}

// wholeRunHitRate covers the same time as the tiers' figures, which the summary's own does not.
func wholeRunHitRate(c *result.Cluster) float64 {
	cached, all := 0.0, 0.0
	for _, name := range slices.Sorted(maps.Keys(c.Pools)) {
		if pool := c.Pools[name]; pool.HitRate != nil && *pool.HitRate < 1 {
			prompts := float64(pool.PrefillTokens) / (1 - *pool.HitRate)
			cached, all = cached+prompts**pool.HitRate, all+prompts
		}
	}
	return cached / max(all, 1)
}
