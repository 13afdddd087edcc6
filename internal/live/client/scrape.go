package client

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/internal/live/prom"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	scrapeTimeout = 5 * time.Second
	// edgeTimeout is for the readings before and after the run, which the user waits for.
	edgeTimeout = 500 * time.Millisecond
)

// scraped are the quantities that a run reads.
var scraped = []prom.Quantity{prom.Running, prom.Waiting, prom.KVUsage, prom.CacheQueries, prom.CacheHits, prom.Preemptions}

// A reading holds the quantities that the servers exported at one moment.
type reading map[prom.Quantity]total

// A total is a sum over engines and servers.
type total struct {
	sum    float64
	series int
}

// Gauges are the servers' state at one moment. What they do not export is nil.
type Gauges struct {
	Running, Waiting *float64
	KVUsage          *float64 // 0 to 1
}

func (r reading) value(q prom.Quantity) *float64 {
	switch {
	case r[q].series == 0:
		return nil
	case q == prom.KVUsage:
		return new(r[q].sum / float64(r[q].series))
	}
	return new(r[q].sum)
}

// add reports whether the page had any of the quantities.
func (r reading) add(page prom.Page) (found bool) {
	for _, q := range scraped {
		for _, sample := range page.Read(q) {
			r[q] = total{sum: r[q].sum + sample.Value, series: r[q].series + 1}
			found = true
		}
	}
	return found
}

// A scraper reads Prometheus metrics beside the run, which never waits for it. A nil one reads none.
type scraper struct {
	*connection
	pages []*url.URL
	every time.Duration

	first, last reading
	totals      result.ServerMetrics
}

// newScraper takes a first reading, and returns nil if the servers have no metrics.
func newScraper(ctx context.Context, s *Server) *scraper {
	o := s.options
	if o.Scrape == 0 || len(o.MetricsURLs) == 0 && (s.probeFailure != nil || s.software == openAI) {
		return nil
	}
	// TensorRT-LLM has other figures at the usual path.
	for _, path := range []string{api.MetricsPath, "/prometheus/metrics"} {
		c := &scraper{connection: s.connection, every: time.Duration(o.Scrape), pages: metricsPages(o.MetricsURLs, path)}
		for i := 0; len(o.MetricsURLs) == 0 && i < len(s.servers); i++ {
			c.pages = append(c.pages, s.servers[i].atRoot(path))
		}
		if r, slow := c.scrape(ctx, edgeTimeout); r != nil || slow {
			return c
		}
	}
	return nil
}

// metricsPages gives the usual path to the addresses that have none.
func metricsPages(addresses []scenario.Address, usualPath string) (pages []*url.URL) {
	for _, address := range addresses {
		if page, err := url.Parse(string(address)); err == nil {
			if strings.Trim(page.Path, "/") == "" {
				page.Path = usualPath
			}
			pages = append(pages, page)
		}
	}
	return pages
}

func (c *scraper) run(ctx context.Context, loop *clock.Loop, onGauges func(Gauges)) {
	if c == nil || !clock.Sleep(ctx, max(0, -loop.Elapsed())) {
		return
	}
	for clock.Sleep(ctx, c.every) {
		if r, _ := c.scrape(ctx, scrapeTimeout); r != nil && onGauges != nil {
			loop.Post(func() { onGauges(Gauges{r.value(prom.Running), r.value(prom.Waiting), r.value(prom.KVUsage)}) })
		}
	}
}

func (c *scraper) finish() {
	if c != nil && c.first != nil {
		c.scrape(context.Background(), edgeTimeout)
	}
}

// scrape returns nil unless every page gave metrics, since a sum over some would read as a fall in load.
func (c *scraper) scrape(ctx context.Context, timeout time.Duration) (r reading, slow bool) {
	r = reading{}
	complete := true
	var mu sync.Mutex
	var all sync.WaitGroup
	for _, address := range c.pages {
		all.Go(func() {
			page, f := c.fetch(ctx, address, nil, timeout)
			mu.Lock()
			defer mu.Unlock()
			complete = r.add(page) && complete
			c.readCacheSize(page)
			slow = slow || f != nil && f.status == result.TimedOut
		})
	}
	all.Wait()
	if !complete {
		if ctx.Err() == nil {
			c.totals.FailedScrapes++
		}
		return nil, slow
	}
	c.totals.Scrapes++
	raise(&c.totals.PeakRunning, r.value(prom.Running))
	raise(&c.totals.PeakWaiting, r.value(prom.Waiting))
	raise(&c.totals.PeakKVUsage, r.value(prom.KVUsage))
	c.last = r
	if c.first == nil {
		c.first = r
	}
	return r, false
}

// readCacheSize looks only at the first pages, since the size does not change.
func (c *scraper) readCacheSize(page prom.Page) {
	if c.first != nil {
		return
	}
	for _, config := range page.Read(prom.CacheConfig) {
		blocks, _ := strconv.ParseUint(config.Labels["num_gpu_blocks"], 10, 30)
		size, _ := strconv.ParseUint(config.Labels["block_size"], 10, 16)
		if blocks > 0 && size > 0 {
			c.totals.KVBlocks = int(blocks)
			c.totals.BlockSize = int(size)
			return
		}
	}
}

func raise(peak **float64, value *float64) {
	if value != nil && (*peak == nil || *value > **peak) {
		*peak = value
	}
}

func (c *scraper) summary() *result.ServerMetrics {
	if c == nil || c.first == nil {
		return nil
	}
	totals := c.totals
	totals.Preemptions = c.rise(prom.Preemptions)
	if hits, queries := c.rise(prom.CacheHits), c.rise(prom.CacheQueries); hits != nil && queries != nil && *queries > 0 {
		totals.CacheHitRate = new(*hits / *queries)
	}
	return &totals
}

// rise is nil for a counter that is not exported, or that fell because the server restarted.
func (c *scraper) rise(q prom.Quantity) *float64 {
	if c.totals.Scrapes < 2 || c.last[q].series == 0 || c.last[q].sum < c.first[q].sum {
		return nil
	}
	return new(c.last[q].sum - c.first[q].sum)
}
