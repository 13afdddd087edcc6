package latency

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
)

const (
	// A run this sensitive is at the edge of overload, where no estimate from one run holds.
	maxTPOTSensitivity, maxTTFTSensitivity = 4, 12
	// stepErrorShare is the error of step times over the other errors in TTFT, such as that of the front end.
	stepErrorShare = 0.4
)

// RangeScale is the power to which a sensitivity raises the ranges that a profile states for a sensitivity of 1.
func RangeScale(s result.Sensitivity) (ttft, tpot float64) {
	return math.Hypot(1, stepErrorShare*s.TTFT) / math.Hypot(1, stepErrorShare), s.TPOT
}

// PrefillStepRange is the 80% range of a real prefill pool's step times, which TPOT says nothing about.
// It is the part of TTFT's range that RangeScale puts down to the steps.
func (r *Replica) PrefillStepRange() result.Range {
	power := stepErrorShare / math.Hypot(1, stepErrorShare)
	return result.Range{Low: math.Pow(r.errors.TTFTRange[0], power), High: math.Pow(r.errors.TTFTRange[1], power)}
}

// ReportRanges gives a summary's means their 80% ranges. It follows Report and ReportCoverage.
// closed says that the traffic waits for its replies, and so cannot outrun the fleet.
func ReportRanges(replicas map[string]*Replica, closed bool, s *result.Summary) {
	t := s.Trust
	if t == nil || t.TPOTErrorPct == 0 || s.TTFT == nil || s.E2E == nil || s.Cluster == nil {
		return
	}
	t.Sensitivity = result.Sensitivity{TTFT: ttftSensitivity(s, closed), TPOT: 1}
	var errors profile.Errors
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		r := replicas[name]
		errors = errors.AtLeast(r.errors)
		if r.Trust.Level == result.Calibrated && t.Level != result.Calibrated {
			errors = errors.AtLeast(r.nearErrors)
		}
		if pool := s.Cluster.Pools[name]; !closed && !s.Overloaded && pool.Role != poolrole.Prefill {
			t.Sensitivity.TPOT = max(t.Sensitivity.TPOT, r.tpotSensitivity(pool.MeanBatch, s))
		}
	}
	t.TTFTRangeMs, t.TPOTRangeMs = Ranges(errors, t.Sensitivity, s.TTFT.Mean, cmp.Or(s.TPOT, &result.Distribution{}).Mean)
}

// Ranges returns the 80% ranges of a run's mean TTFT and TPOT.
func Ranges(e profile.Errors, s result.Sensitivity, meanTTFT, meanTPOT float64) (ttft, tpot result.Range) {
	around := func(mean float64, factors profile.Factors, power float64) result.Range {
		return result.Range{Low: mean * math.Pow(factors[0], power), High: mean * math.Pow(factors[1], power)}
	}
	ttftScale, tpotScale := RangeScale(s)
	return around(meanTTFT, e.TTFTRange, ttftScale), around(meanTPOT, e.TPOTRange, tpotScale)
}

// tpotSensitivity is for arrivals that do not wait. Slower steps then keep more requests in the batch, which slows the
// steps further. By Little's law, the gain of that loop is a token's time over the part of it that does not grow with load.
func (r *Replica) tpotSensitivity(meanBatch float64, s *result.Summary) float64 {
	if s.TPOT == nil || r.Machine == nil || s.Requests.OK == 0 {
		return 1
	}
	stepMs := func(decodes int) float64 {
		b := r.steadyBatch(decodes, s)
		return 1000 * r.Step.Cost(&b).Seconds()
	}
	// The batches are a whole number of CUDA graph sizes apart, so that padding does not tilt the slope.
	n := max(1, int(meanBatch))
	more := 8 * r.Machine.DP * (1 + n/(32*r.Machine.DP))
	fixed := stepMs(n) - float64(n)*(stepMs(n+more)-stepMs(n))/float64(more)
	perStep := s.TPOT.Mean * r.tokensPerDecode()
	return min(max(1, perStep/max(fixed, 1e-9)), maxTPOTSensitivity)
}

// steadyBatch is so many decodes, each halfway through the run's mean reply.
func (r *Replica) steadyBatch(decodes int, s *result.Summary) Batch {
	context := int((s.Tokens.Input + s.Tokens.Output/2) / int64(max(1, s.Requests.OK)))
	return Batch{
		Decodes: decodes, Drafts: decodes * r.Machine.Drafts,
		DecodeContext: decodes * context, DecodeWindowed: decodes * min(context, r.Window),
	}
}

func (r *Replica) tokensPerDecode() float64 { return 1 + float64(r.Machine.Drafts)*r.Acceptance }

// ttftSensitivity weighs the part of TTFT that is spent in a queue by how fast that queue grows.
func ttftSensitivity(s *result.Summary, closed bool) float64 {
	ttft := s.TTFT.Mean
	queue := min(s.WaitMs["gateway"]+s.WaitMs["slot"]+s.WaitMs["budget"]+s.WaitMs["kv"], 0.99*ttft)
	if queue <= 0 {
		return 1
	}
	var growth float64
	switch {
	case closed && len(s.Cluster.Pools) == 1:
		growth = 1
	case closed: // clients wait for as long as the slower pool's cycle exceeds the other's
		growth = s.E2E.Mean / ttft
	default: // as in a single-server queue, but no backlog grows for longer than the run lasts
		growth = min(2+2*queue/(ttft-queue), 1+1000*s.DurationS/(2*queue))
	}
	return min(1+queue/ttft*(growth-1), maxTTFTSensitivity)
}
