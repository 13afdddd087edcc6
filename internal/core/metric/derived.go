package metric

import "github.com/loadline/loadline/result"

// These functions derive figures from parts of a summary. They are here so that the result package exports only data.

// NewEnergy works out the figures of a run whose GPUs drew meanWatts.
func NewEnergy(meanWatts float64, f *result.Figures) *result.Energy {
	e := &result.Energy{MeanWatts: meanWatts, Joules: meanWatts * f.DurationS}
	if tokens := f.Tokens.Input + f.Tokens.Output; tokens > 0 {
		e.JoulesPerToken = e.Joules / float64(tokens)
	}
	if f.Tokens.Output > 0 {
		e.JoulesPerOutputToken = e.Joules / float64(f.Tokens.Output)
	}
	return e
}

// SharedTrust returns the trust without what holds for one run alone, so that it can speak for several. t may be nil.
func SharedTrust(t *result.Trust) *result.Trust {
	if t == nil {
		return nil
	}
	shared := *t
	shared.TTFTRangeMs, shared.TPOTRangeMs = result.Range{}, result.Range{}
	shared.Sensitivity = result.Sensitivity{}
	return &shared
}

// APIServerLoad is the share of their time in which a pool's API servers had work.
func APIServerLoad(a *result.APIServers) float64 { return min(1, a.Tokenizing+a.Streaming) }

// APIServersSaturated reports whether the servers were busy enough to hold requests up. It is false for nil.
func APIServersSaturated(a *result.APIServers) bool { return a != nil && APIServerLoad(a) > 0.8 }
