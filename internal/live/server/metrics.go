package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/prom"
	"github.com/loadline/loadline/result"
)

// vLLM's bucket bounds, which dashboards rely on. In seconds.
var (
	firstTokenBuckets = []float64{.001, .005, .01, .02, .04, .06, .08, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560}
	gapBuckets        = []float64{.01, .025, .05, .075, .1, .15, .2, .3, .4, .5, .75, 1, 2.5, 5, 7.5, 10, 20, 40, 80}
	requestBuckets    = []float64{.3, .5, .8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680}
)

var lagBuckets = []float64{.0005, .001, .002, .005, .01, .02, .05, .1, .5, 1, 10}

// metrics are the counters and histograms of /metrics, over all the replicas of one model.
type metrics struct {
	prompted, generated, cacheQueries, cacheHits, preemptions prometheus.Counter
	finished, statuses                                        *prometheus.CounterVec

	ttft, itl, oldITL, tpot, e2e      prometheus.Histogram
	queue, prefill, decode, inference prometheus.Histogram
	input, output                     prometheus.Histogram
}

func (s *Server) registererFor(model string) prometheus.Registerer {
	return prometheus.WrapRegistererWith(prometheus.Labels{"model_name": model}, s.registry)
}

// newLagHistogram covers the whole server, under the name of its first model.
func newLagHistogram(s *Server) prometheus.Histogram {
	return promauto.With(s.registererFor(s.ModelNames()[0])).NewHistogram(prometheus.HistogramOpts{
		Name: "loadline_lag_seconds", Help: "How long after its simulated moment each write began.", Buckets: lagBuckets,
	})
}

func newMetrics(s *Server, name string, model *served) *metrics {
	labelled := s.registererFor(name)
	labelled.MustRegister(gaugeCollector{s, model.label})
	factory := promauto.With(labelled)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, label, help string, values ...string) *prometheus.CounterVec {
		vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value) // a series that appears at 1 has no rate
		}
		return vector
	}
	histogram := func(name string, buckets []float64, help string) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	lengths := lengthBuckets(model.maxModelLen)
	return &metrics{
		prompted:     counter(prom.PromptTokens.Name(), "Prompt tokens of requests that reached a first token."),
		generated:    counter(prom.GeneratedTokens.Name(), "Tokens written."),
		cacheQueries: counter(prom.CacheQueries.Name(), "Prompt tokens looked up in the prefix cache."),
		cacheHits:    counter(prom.CacheHits.Name(), "Prompt tokens found in the prefix cache."),
		preemptions:  counter(prom.Preemptions.Name(), "Preemptions of requests that have ended."),
		finished:     counters(prom.Finished.Name(), "finished_reason", "Requests that finished, or whose client left.", "stop", "length", "abort"),
		statuses: counters("loadline_requests_total", "status", "Requests that the cluster has handed back.",
			result.OK.String(), result.Rejected.String(), result.Canceled.String(), result.Failed.String()),
		ttft:      histogram(prom.TTFT.Name(), firstTokenBuckets, "From arrival to the first token."),
		itl:       histogram(prom.ITL.Name(), gapBuckets, "Gaps between tokens."),
		oldITL:    histogram(prom.OldITL, gapBuckets, "The former name of vllm:inter_token_latency_seconds."),
		tpot:      histogram(prom.TPOT.Name(), gapBuckets, "Each request's mean gap between tokens."),
		e2e:       histogram(prom.E2E.Name(), requestBuckets, "From arrival to the last token."),
		queue:     histogram(prom.QueueTime.Name(), requestBuckets, "From arrival to being scheduled."),
		prefill:   histogram(prom.PrefillTime.Name(), requestBuckets, "From being scheduled to the first token."),
		decode:    histogram(prom.DecodeTime.Name(), requestBuckets, "From the first token to the last."),
		inference: histogram(prom.InferenceTime.Name(), requestBuckets, "From being scheduled to the last token."),
		input:     histogram(prom.InputLength.Name(), lengths, "Prompt lengths."),
		output:    histogram(prom.OutputLength.Name(), lengths, "Reply lengths."),
	}
}

// lengthBuckets are 1, 2, 5, 10 and so on, up to the context length.
func lengthBuckets(maxModelLen int) []float64 {
	var buckets []float64
	for decade := 1; ; decade *= 10 {
		for _, bound := range []int{decade, 2 * decade, 5 * decade} {
			if bound > maxModelLen {
				return buckets
			}
			buckets = append(buckets, float64(bound))
		}
	}
}

func (m *metrics) firstToken(record *result.Record, now clock.Time) {
	m.ttft.Observe((now - record.Sent).Seconds())
	m.prompted.Add(float64(record.Input))
	m.cacheQueries.Add(float64(record.Input))
	m.cacheHits.Add(float64(record.Cached))
}

func (m *metrics) gap(gap clock.Time) {
	m.itl.Observe(gap.Seconds())
	m.oldITL.Observe(gap.Seconds())
}

func (m *metrics) ended(record *result.Record, hitCap bool) {
	m.statuses.WithLabelValues(record.Status.String()).Inc()
	m.preemptions.Add(float64(record.Preemptions))
	if record.Status == result.Canceled {
		m.finished.WithLabelValues("abort").Inc()
	}
	if record.Status != result.OK {
		return
	}
	if hitCap {
		m.finished.WithLabelValues("length").Inc()
	} else {
		m.finished.WithLabelValues("stop").Inc()
	}
	m.input.Observe(float64(record.Input))
	m.output.Observe(float64(record.Output))
	m.e2e.Observe((record.Done - record.Sent).Seconds())
	m.queue.Observe((record.Scheduled - record.Sent).Seconds())
	m.prefill.Observe((record.First - record.Scheduled).Seconds())
	m.decode.Observe((record.Done - record.First).Seconds())
	m.inference.Observe((record.Done - record.Scheduled).Seconds())
	if record.Output > 1 {
		m.tpot.Observe((record.Done - record.First).Seconds() / float64(record.Output-1))
	}
}
