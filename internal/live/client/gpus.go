package client

import (
	"cmp"
	"context"
	"iter"
	"math"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/internal/live/prom"
	"github.com/loadline/loadline/result"
)

// A gpuMeter reads dcgm-exporter beside a run. Its exporters may be read once run has returned.
type gpuMeter struct {
	*connection
	every     time.Duration
	wanted    []string // indexes or UUIDs; empty for every GPU
	exporters []exporter
}

// An exporter is one machine's dcgm-exporter. It refreshes its values only now and then, by default
// every 30 seconds, so only the readings that differ from the one before are kept.
type exporter struct {
	page     *url.URL
	readings []gpuReading
	busyGPUs map[string]bool // those that were ever in use
	failure  *failure        // the latest
}

// A gpuReading holds sums over one machine's GPUs.
type gpuReading struct {
	at clock.Time
	gpuTotals
}

type gpuTotals struct {
	gpus, busySeries                int
	watts, millijoules, busyPercent float64
}

func newGPUMeter(s *Server) *gpuMeter {
	o := s.options
	m := &gpuMeter{connection: s.connection, every: time.Duration(o.Scrape), wanted: o.GPUs}
	for _, page := range metricsPages(o.GPUMetricsURLs, api.MetricsPath) {
		if o.Scrape > 0 {
			m.exporters = append(m.exporters, exporter{page: page, busyGPUs: map[string]bool{}})
		}
	}
	return m
}

func (m *gpuMeter) run(ctx context.Context, now func() clock.Time) {
	var all sync.WaitGroup
	for i := range m.exporters {
		all.Go(func() {
			for again := clock.Sleep(ctx, max(0, -now())); again; again = clock.Sleep(ctx, m.every) {
				m.read(ctx, &m.exporters[i], now)
			}
		})
	}
	all.Wait()
}

func (m *gpuMeter) read(ctx context.Context, e *exporter, now func() clock.Time) {
	page, f := m.fetch(ctx, e.page, nil, scrapeTimeout)
	if f != nil {
		if ctx.Err() == nil {
			e.failure = f
		}
		return
	}
	r := gpuReading{at: now()}
	for _, watts := range m.byGPU(page, prom.GPUWatts) {
		r.watts += watts
		r.gpus++
	}
	for _, millijoules := range m.byGPU(page, prom.GPUMillijoules) {
		r.millijoules += millijoules
	}
	for gpu, percent := range m.byGPU(page, prom.GPUBusyPercent) {
		r.busyPercent += percent
		r.busySeries++
		if percent > 0 && len(e.busyGPUs) < r.gpus {
			e.busyGPUs[gpu] = true
		}
	}
	if r.gpus > 0 && (len(e.readings) == 0 || r.gpuTotals != e.readings[len(e.readings)-1].gpuTotals) {
		e.readings = append(e.readings, r)
	}
}

// byGPU yields one value for each wanted GPU. The exporter repeats a GPU's value for each of its pods and MIG instances.
func (m *gpuMeter) byGPU(page prom.Page, q prom.Quantity) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		seen := map[string]bool{}
		for _, sample := range page.Read(q) {
			index, uuid := sample.Labels["gpu"], sample.Labels["UUID"]
			gpu := index + " " + uuid
			if seen[gpu] || len(m.wanted) > 0 && !slices.Contains(m.wanted, index) && !slices.Contains(m.wanted, uuid) {
				continue
			}
			seen[gpu] = true
			if !yield(gpu, sample.Value) {
				return
			}
		}
	}
}

// within returns the readings that were refreshed between two moments. The very first is of unknown age, and never among them.
func (e *exporter) within(from, to clock.Time) []gpuReading {
	return slices.DeleteFunc(slices.Clone(e.readings[1:]), func(r gpuReading) bool { return r.at < from || r.at > to })
}

// meanOf averages a gauge over the refreshed readings, or takes the latest if there are none.
func (e *exporter) meanOf(fresh []gpuReading, gauge func(gpuReading) float64) (mean, peak float64) {
	if len(fresh) == 0 {
		fresh = e.readings[len(e.readings)-1:]
	}
	for _, r := range fresh {
		mean += gauge(r) / float64(len(fresh))
		peak = max(peak, gauge(r))
	}
	return mean, peak
}

// counterWatts is the energy counter's rise over the time between two refreshes. It misses no peak, as the gauge may.
func counterWatts(fresh []gpuReading) (watts float64, ok bool) {
	if len(fresh) < 2 {
		return 0, false
	}
	for i := 1; i < len(fresh); i++ {
		if fresh[i].millijoules < fresh[i-1].millijoules || fresh[i].gpus != fresh[0].gpus {
			return 0, false
		}
	}
	first, last := fresh[0], fresh[len(fresh)-1]
	return (last.millijoules - first.millijoules) / 1000 / (last.at - first.at).Seconds(), last.millijoules > first.millijoules
}

// addGPUs reports the power and use of the GPUs after the warm-up. It reports none unless every exporter answered.
func (r report) addGPUs() {
	exporters := r.gpuMeter.exporters
	if len(exporters) == 0 || r.summary.DurationS == 0 {
		return
	}
	gpus := &result.GPUs{Refreshes: math.MaxInt}
	var watts, busyPercent float64
	var busySeries, busyGPUs int
	for i := range exporters {
		e := &exporters[i]
		if len(e.readings) == 0 {
			f := cmp.Or(e.failure, failed("it has no "+prom.GPUWatts.Name()+" for the GPUs asked for", ""))
			r.Warnf("no-gpu-metrics", "There are no energy figures, since %s gave no GPU metrics (%s).", e.page, r.server.explain(f))
			return
		}
		fresh, last := e.within(r.end-clock.Seconds(r.summary.DurationS), r.end), e.readings[len(e.readings)-1]
		mean, peak := e.meanOf(fresh, func(g gpuReading) float64 { return g.watts })
		if counted, ok := counterWatts(fresh); ok {
			mean = counted
		}
		busy, _ := e.meanOf(fresh, func(g gpuReading) float64 { return g.busyPercent })
		watts += mean
		busyPercent += busy
		busySeries += last.busySeries
		busyGPUs += len(e.busyGPUs)
		gpus.Count += last.gpus
		gpus.PeakWatts += peak
		gpus.Refreshes = min(gpus.Refreshes, len(fresh))
	}
	if busySeries > 0 {
		gpus.Busy = new(busyPercent / 100 / float64(busySeries))
	}
	r.summary.Server.GPUs = gpus
	r.summary.Energy = metric.NewEnergy(watts, &r.summary.Figures)
	if gpus.Refreshes < 2 {
		r.Warnf("gpu-metrics-stale", "The GPU metrics changed fewer than twice during the run, so the energy figures may describe the time before it. "+
			"dcgm-exporter refreshes every 30 s by default; run for longer, or start it with -c 1000.")
	} else if busyGPUs < busySeries {
		r.Warnf("gpus-idle", "%d of the %d GPUs were idle throughout, and their power is in the energy figures; server.gpus names those to count.",
			busySeries-busyGPUs, gpus.Count)
	}
}
