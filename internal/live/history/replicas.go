package history

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/prom"
)

// countScrapes chooses the length of a window, and returns each replica's scrapes in each, with the number that a whole window has.
func (r *reader) countScrapes(ctx context.Context) (replicas []series, full float64, err error) {
	span, stated := r.To.Sub(r.From), r.Window > 0
	if !stated {
		r.Window = max(min(usualWindow, span/minWindows).Truncate(time.Second), (span / usualWindows).Truncate(time.Minute), time.Second)
	}
	for {
		r.windows = int(span / r.Window)
		if r.windows < 1 || r.windows > maxWindows {
			return nil, 0, badinput.At("--window", 0, "", "%v makes %d windows of this time; there must be 1 to %d", r.Window, r.windows, maxWindows)
		}
		r.From = r.To.Add(-time.Duration(r.windows) * r.Window)
		replicas = r.query(ctx, "max by ("+replicaLabels+")", "count_over_time", cmp.Or(r.name(prom.Running, ""), r.name(prom.Finished, "")), nil)
		if len(replicas) == 0 {
			return nil, 0, badinput.Errorf("Prometheus has no samples of these servers %s; check the times", r.timeRange())
		}
		full = usualCount(replicas)
		switch {
		case full >= minScrapes:
			return replicas, full, nil
		case stated || 2*r.Window > span:
			return nil, 0, badinput.Errorf("a window of %v holds only %.0f scrapes, and needs %d; ask for a longer time or --window", r.Window, full, minScrapes)
		}
		r.Window *= 2
	}
}

// usualCount is the median of the windows' highest counts. A window that ends on a scrape can have one more.
func usualCount(replicas []series) float64 {
	var highest []float64
	for i := range replicas[0].values {
		count := 0.0
		for _, replica := range replicas {
			count = max(count, orZero(replica.values[i]))
		}
		if count > 0 {
			highest = append(highest, count)
		}
	}
	if highest == nil {
		return 0
	}
	slices.Sort(highest)
	return highest[len(highest)/2]
}

func (r *reader) readReplicas(ctx context.Context) error {
	replicas, full, err := r.countScrapes(ctx)
	if err != nil {
		return err
	}
	h := r.history
	h.From, h.Window = r.From, r.Window
	h.Windows = make([]Window, r.windows)
	prefills := r.findPrefillPool(ctx)
	for _, replica := range replicas {
		for i, count := range replica.values {
			w, up := &h.Windows[i], orZero(count)/full
			if orZero(count) >= full-1 {
				up = 1
			}
			if prefills[replica.labels["instance"]] {
				w.PrefillReplicas += up
				continue
			}
			w.Replicas += up
			w.Complete = w.Complete || up >= minCoverage
		}
	}
	return nil
}

// findPrefillPool names the instances that only prefill. Both pools count each request, so only the others' counts are used.
// SGLang labels them. With the other engines, they are the ones that generate a single token for each request.
func (r *reader) findPrefillPool(ctx context.Context) map[model.LabelValue]bool {
	const maxPrefillOutput = 1.1
	totals := func(name string) (map[model.LabelValue]float64, map[model.LabelValue]bool) {
		sums, labelled := map[model.LabelValue]float64{}, map[model.LabelValue]bool{}
		for _, s := range r.query(ctx, "sum by (instance, engine_type)", "increase", name, nil) {
			labelled[s.labels["instance"]] = s.labels["engine_type"] == "prefill"
			for _, v := range s.values {
				sums[s.labels["instance"]] += orZero(v)
			}
		}
		return sums, labelled
	}
	finished, labelled := totals(r.name(prom.Finished, ""))
	generated, _ := totals(cmp.Or(r.name(prom.OutputLength, "_sum"), r.name(prom.GeneratedTokens, "")))
	prefills, decodes := map[model.LabelValue]bool{}, 0
	var patterns []string
	for _, instance := range slices.Sorted(maps.Keys(finished)) {
		switch requests := finished[instance]; {
		case labelled[instance], requests > 0 && generated[instance] <= maxPrefillOutput*requests:
			prefills[instance] = true
			patterns = append(patterns, regexp.QuoteMeta(string(instance)))
		case requests > 0:
			decodes++
		}
	}
	if len(prefills) == 0 || decodes == 0 {
		return nil
	}
	pattern := strconv.Quote(strings.Join(patterns, "|"))
	r.prefilling, r.serving = []string{"instance=~" + pattern}, []string{"instance!~" + pattern}
	r.history.Split = true
	return prefills
}
