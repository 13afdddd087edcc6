package blis

import (
	"cmp"
	"fmt"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/measure/metrics"
)

// A block is BLIS's metrics object, for an instance or for the cluster. A figure with no samples is 0.
type block struct {
	InstanceID string `json:"instance_id"`
	Completed  int    `json:"completed_requests"`
	Queued     int    `json:"still_queued"`
	Running    int    `json:"still_running"`
	Injected   int    `json:"injected_requests"`

	InputTokens   int64   `json:"total_input_tokens"`
	OutputTokens  int64   `json:"total_output_tokens"`
	DurationS     float64 `json:"vllm_estimated_duration_s"`
	ResponsesPerS float64 `json:"responses_per_sec"`
	TokensPerS    float64 `json:"tokens_per_sec"`

	E2EMean  float64 `json:"e2e_mean_ms"`
	E2EP90   float64 `json:"e2e_p90_ms"`
	E2EP95   float64 `json:"e2e_p95_ms"`
	E2EP99   float64 `json:"e2e_p99_ms"`
	TTFTMean float64 `json:"ttft_mean_ms"`
	TTFTP90  float64 `json:"ttft_p90_ms"`
	TTFTP95  float64 `json:"ttft_p95_ms"`
	TTFTP99  float64 `json:"ttft_p99_ms"`
	ITLMean  float64 `json:"itl_mean_ms"`
	ITLP90   float64 `json:"itl_p90_ms"`
	ITLP95   float64 `json:"itl_p95_ms"`
	ITLP99   float64 `json:"itl_p99_ms"`
	DelayP99 float64 `json:"scheduling_delay_p99_ms"`

	Preemptions  int      `json:"preemption_count"`
	CacheHitRate *float64 `json:"cache_hit_rate,omitempty"`
	// PromptHitRate is loadline's addition: a server's own hit rate leaves out the blocks of replies.
	PromptHitRate *float64 `json:"prompt_hit_rate,omitempty"`
	Unservable    int      `json:"dropped_unservable"`
	LengthCapped  int      `json:"length_capped_requests"` // always 0: a request that is too long is dropped, as by vLLM
	TimedOut      int      `json:"timed_out_requests"`

	GoodputPerS float64                   `json:"goodput_rps,omitempty"`
	Attainment  float64                   `json:"slo_attainment,omitempty"`
	PerClass    map[string]classGoodput   `json:"per_class,omitempty"`
	Adapters    map[string]adapterMetrics `json:"adapters,omitempty"`
	Requests    []requestMetrics          `json:"requests,omitempty"`
}

type classGoodput struct {
	Count       int                `json:"count"`
	E2EP99      float64            `json:"e2e_p99_ms"`
	GoodputPerS float64            `json:"goodput_rps"`
	ITLMean     float64            `json:"itl_mean_ms"`
	Attainment  float64            `json:"slo_attainment"`
	ByDimension map[string]float64 `json:"slo_attainment_by_dim"`
	TTFTP99     float64            `json:"ttft_p99_ms"`
}

type requestMetrics struct {
	ArrivedS   float64 `json:"arrived_at"`
	ID         string  `json:"requestID"`
	Input      int     `json:"num_prefill_tokens"`
	Output     int     `json:"num_decode_tokens"`
	TTFTMs     float64 `json:"ttft_ms"`
	ITLMs      float64 `json:"itl_ms"`
	E2EMs      float64 `json:"e2e_ms"`
	DelayMs    float64 `json:"scheduling_delay_ms"`
	Class      string  `json:"slo_class,omitempty"`
	Tenant     string  `json:"tenant_id,omitempty"`
	HandledBy  string  `json:"handled_by,omitempty"`
	Adapter    string  `json:"adapter,omitempty"`
	GatewayMs  float64 `json:"gateway_queue_delay_ms,omitempty"`
	SessionID  string  `json:"session_id,omitempty"`
	RoundIndex int     `json:"round_index"`
}

func instanceName(replica int) string { return fmt.Sprintf("instance_%d", replica) }

func (n *instanceCounters) block(name string, durationS float64) *block {
	b := &block{
		InstanceID: name, Completed: n.completed, Queued: n.queued, Running: n.running, Unservable: n.unservable, TimedOut: n.timedOut,
		Injected:    n.completed + n.queued + n.running + n.unservable + n.timedOut + n.failed,
		InputTokens: n.input, OutputTokens: n.output, Preemptions: n.preemptions, DelayP99: percentileMs(&n.delay, 99),
		DurationS: durationS, ResponsesPerS: compat.Ratio(n.completed, durationS), TokensPerS: compat.Ratio(n.output, durationS),
	}
	b.E2EMean, b.E2EP90, b.E2EP95, b.E2EP99 = statistics(&n.e2e)
	b.TTFTMean, b.TTFTP90, b.TTFTP95, b.TTFTP99 = statistics(&n.ttft)
	b.ITLMean, b.ITLP90, b.ITLP95, b.ITLP99 = statistics(&n.itl)
	return b
}

func statistics(h *metrics.Histogram) (mean, p90, p95, p99 float64) {
	return meanMs(h), percentileMs(h, 90), percentileMs(h, 95), percentileMs(h, 99)
}

func (o *runResults) clusterBlock() *block {
	b := o.cluster.block("cluster", o.end.Seconds())
	if gaps := o.summary.ITL; gaps != nil { // every gap, where an instance has each request's mean
		b.ITLMean = gaps.Mean
		b.ITLP90 = gaps.P90
		b.ITLP95 = gaps.P95
		b.ITLP99 = gaps.P99
	}
	b.PerClass = map[string]classGoodput{}
	b.Adapters = o.adapterBlocks(b.DurationS)
	var good, arrived int
	for name, a := range o.attained {
		class := cmp.Or(o.classes[name], &classCounters{})
		if name == "default" && a.arrived > 0 {
			class = o.class("")
		}
		b.PerClass[name] = classGoodput{
			Count: a.arrived, Attainment: a.share(), GoodputPerS: compat.Ratio(a.good, b.DurationS), ByDimension: a.byDimension(o.targets[name]),
			TTFTP99: percentileMs(&class.ttft, 99), ITLMean: meanMs(&class.itl), E2EP99: percentileMs(&class.e2e, 99),
		}
		good, arrived = good+a.good, arrived+a.arrived
	}
	b.GoodputPerS, b.Attainment = compat.Ratio(good, b.DurationS), compat.Ratio(good, arrived)
	return b
}

// metricsFile is what --metrics-path holds.
func (o *runResults) metricsFile() *block {
	b := o.clusterBlock()
	b.CacheHitRate, b.PromptHitRate = new(o.cluster.hitRate()), new(compat.Ratio(o.cluster.cached, o.cluster.completedInput))
	for i := range o.requests {
		r := &o.requests[i]
		if turnedAway(&r.Record) {
			continue
		}
		m := requestMetrics{
			ArrivedS: r.Due.Seconds(), ID: fmt.Sprintf("request_%d", r.row.ID), Input: r.Input, Output: r.row.Output,
			TTFTMs: latencyMs(metrics.TTFT, &r.Record), DelayMs: latencyMs(metrics.Queue, &r.Record), GatewayMs: metrics.Ms(r.Wait.Gateway),
			Class: r.Class, Tenant: r.Tenant, Adapter: r.Adapter, SessionID: r.row.Session, RoundIndex: r.Node,
		}
		if l := latenciesOf(&r.Record); l != nil {
			m.ITLMs, m.E2EMs = l[itlAt], l[e2eAt]
		}
		if r.Replica >= 0 {
			m.HandledBy = instanceName(r.Replica)
		}
		b.Requests = append(b.Requests, m)
	}
	return b
}

func (n *instanceCounters) hitRate() float64 { return compat.Ratio(n.reusedBlocks, n.blocks) }
