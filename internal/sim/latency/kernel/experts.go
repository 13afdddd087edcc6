package kernel

import (
	"math"

	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
)

// An ExpertShare is one GPU's share of the routed experts of some layers.
type ExpertShare struct {
	// Each token goes to Active of the Count experts of a layer, which has Spare further copies of the busiest.
	Count, Active, Spare int
	// Owners counts the GPUs that each hold some whole experts. It is 1 if every GPU holds a slice of all.
	Owners int
	// Params and Bytes are the weights on this GPU, without spare copies. RowBytes is a token's hidden state, summed over the layers.
	Params, Bytes, RowBytes float64
	Format                  model.Format
}

// Experts times the routed experts on the busiest GPU of a group. The zero value takes no time.
type Experts struct {
	count, active float64
	// one is the share of one expert that falls to the mean GPU. perRow sorts a token to it and sums the result.
	one    Matmul
	perRow float64
	// padding is the time for rows that are computed whichever experts are in use. They fill whole tiles, so they run at the dense rate.
	padding float64
	// skew and imbalance are variances of the experts' popularity: in one step, and that which placement does not even out.
	skew, imbalance float64
	// excess is how many standard deviations of the whole load the busiest GPU's excess amounts to.
	excess float64
}

// Experts describes a share of experts.
func (d *Device) Experts(s ExpertShare) Experts {
	t := d.Terms
	e := Experts{
		count: float64(s.Count + s.Spare), active: float64(s.Active),
		one:    d.Matmul(s.Params/float64(s.Count), s.Bytes/float64(s.Count), s.Format),
		perRow: t[profile.RoutedPasses] * s.RowBytes * d.PerByte() / float64(s.Owners),
		skew:   max(1e-6, t[profile.ExpertSkew]), imbalance: t[profile.ExpertImbalance],
	}
	e.padding = t[profile.IdleExpertTokens] * e.count * e.one.perToken
	e.one.perToken /= t[profile.ExpertEfficiency]
	e.one.rampTokens = t[profile.ExpertRampTokens]
	e.one.read *= t[profile.WeightReadEfficiency] / t[profile.ExpertReadEfficiency]
	if s.Spare > 0 {
		e.imbalance *= t[profile.RebalancedShare]
	}
	if owners := float64(s.Owners); owners > 1 {
		expectedMax := 0.83 * power(math.Log(owners), 0.75) // of that many normal draws, within 12% up to 64
		e.excess = expectedMax * math.Sqrt(owners)
	}
	return e
}

// touched estimates how many experts of a layer some tokens use, if the experts' popularity is gamma-distributed.
func (e *Experts) touched(tokens float64) float64 {
	missed := math.Exp(-math.Log1p(e.skew*(tokens-1)*e.active/e.count) / e.skew)
	touched := e.count - (e.count-e.active)*missed
	return min(e.count, touched+e.excess*math.Sqrt(touched*(1-touched/e.count)))
}

// TouchedShare is the share of a layer's experts that so many distinct tokens use.
func (e *Experts) TouchedShare(tokens float64) float64 { return e.touched(max(1, tokens)) / e.count }

// Seconds is the time for the whole group's tokens, which choose their experts as that many distinct ones would.
func (e *Experts) Seconds(tokens, distinct float64) float64 {
	if e.count == 0 {
		return 0
	}
	touched, rows := e.touched(max(1, distinct)), e.active*tokens
	rows += e.excess * math.Sqrt(rows+rows*rows*e.imbalance/e.count)
	return e.one.overlap.Of(e.one.perToken*(rows+e.one.rampTokens*touched)+e.padding, e.one.read*touched) + rows*e.perRow
}
