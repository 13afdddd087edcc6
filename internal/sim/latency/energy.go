package latency

import (
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
)

// Watts is the draw of one of the machine's GPUs while it takes steps like b, each lasting so many seconds.
// It rises with the shares of peak arithmetic and peak bandwidth in use, and levels off at the power limit.
func (w *Work) Watts(t *profile.Terms, b *Batch, seconds float64) float64 {
	arithmetic, memory := w.atPeak(t, b)
	activity := t[profile.BusyPower] + (t[profile.ArithmeticPower]*arithmetic+t[profile.MemoryPower]*memory)/seconds
	return w.Machine.GPU.Watts * (1 - (1-t[profile.IdlePower])*math.Exp(-activity))
}

// atPeak is how long the mean GPU would need for a step's arithmetic, and for its memory traffic, at its data sheet's rates.
func (w *Work) atPeak(t *profile.Terms, b *Batch) (arithmetic, memory float64) {
	m, a, sh := w.Machine, &w.attention, &w.shard
	d, p, e := m.device(t), m.Model.Precision, &m.Model.Experts
	lanes := float64(m.DP * m.PP)
	tokens, samples := float64(b.Decodes+b.Drafts+b.PrefillTokens), float64(b.Decodes+b.Drafts+b.Prefills)
	queries := 1 + float64(b.Drafts)/float64(max(1, b.Decodes))

	perToken := sh.attention/d.Peak(p.Attention) + sh.mlp/d.Peak(p.MLP)
	bytes := sh.attentionBytes + sh.mlpBytes + sh.headBytes
	if e.Layers > 0 {
		perToken += sh.experts * float64(m.DP*e.Active) / float64(e.Count) / d.Peak(p.Experts)
		experts := d.Experts(w.expertShare())
		bytes += sh.expertBytes * experts.TouchedShare(tokens/float64(m.PP))
	}
	wideFLOPs := 2*sh.head*samples + a.scanFLOPs*tokens +
		queries*(float64(b.DecodeContext)*a.full.decodeFLOPs+float64(b.DecodeWindowed)*a.windowed.decodeFLOPs) +
		float64(b.PrefillPairs)*a.full.prefillFLOPs + float64(b.PrefillWindowedPairs)*a.windowed.prefillFLOPs
	bytes += (float64(b.DecodeContext)*a.full.bytes + float64(b.DecodeWindowed)*a.windowed.bytes + float64(b.Decodes)*a.stateBytes +
		tokens*w.layers.depth*t[profile.ActivationPasses]*m.hiddenBytes()) / lanes
	return (2*perToken*tokens + wideFLOPs/d.Peak(p.Base)) / lanes, bytes * d.PerByte()
}

// ReportEnergy adds to a summary what its GPUs drew, unless a pool's steps are not worked out from a model.
func ReportEnergy(replicas map[string]*Replica, s *result.Summary) {
	if s.Cluster == nil {
		return
	}
	watts := 0.0
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		r, pool := replicas[name], s.Cluster.Pools[name]
		if r.powerTerms == nil {
			return
		}
		watts += r.meanWatts(&pool, s) * pool.MeanReplicas * float64(r.GPUs)
	}
	s.Energy = metric.NewEnergy(watts, &s.Figures)
}

// meanWatts is the mean draw of one of a pool's GPUs: that of its mean step while it is busy, and its idle draw otherwise.
func (r *Replica) meanWatts(pool *result.Pool, s *result.Summary) float64 {
	idle := r.Machine.GPU.Watts * r.powerTerms[profile.IdlePower]
	prompt := max(1, int(s.Tokens.Input)/max(1, s.Requests.OK))
	decodes := float64(pool.OutputTokens) / r.tokensPerDecode()
	chunks := float64(pool.PrefillTokens) / float64(min(prompt, r.Machine.TokenBudget))
	if pool.MeanBatch == 0 || decodes+chunks == 0 {
		return idle
	}
	steps := (decodes + chunks) / pool.MeanBatch
	b := r.steadyBatch(int(decodes/steps+0.5), s)
	b.PrefillTokens = int(float64(pool.PrefillTokens) / steps)
	b.PrefillPairs, b.PrefillWindowedPairs = b.PrefillTokens*prompt/2, b.PrefillTokens*min(prompt/2, r.Window)
	busySeconds := pool.Busy * pool.GPUHours * 3600 / float64(r.GPUs)
	if busySeconds == 0 {
		return idle
	}
	return (1-pool.Busy)*idle + pool.Busy*r.Machine.Work().Watts(r.powerTerms, &b, busySeconds/steps)
}
