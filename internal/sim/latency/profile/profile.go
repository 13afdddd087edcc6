package profile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline/loadline/result"
)

// A Profile is a set of fitted terms, and the evidence for them.
type Profile struct {
	// Terms hold everywhere, but for the Adjustments.
	Terms       Terms
	Adjustments []Adjustment
	Evidence
}

// An Adjustment scales a term on machines that have some traits.
type Adjustment struct {
	// When is one trait, or several joined by +, such as amd+fp4.
	When   string
	Term   Term
	Factor float64
}

// Traits are what an adjustment may depend on: a GPU's vendor, generation and
// link, the precision and the engine.
type Traits []string

// Match reports whether they include every trait of a condition.
func (t Traits) Match(when string) bool {
	for trait := range strings.SplitSeq(when, "+") {
		if !slices.Contains(t, trait) {
			return false
		}
	}
	return true
}

// TermsFor returns the terms of a machine with some traits.
func (p *Profile) TermsFor(traits Traits) Terms {
	terms := p.Terms
	for _, a := range p.Adjustments {
		if traits.Match(a.When) {
			terms[a.Term] = a.Term.Scale(terms[a.Term], a.Factor)
		}
	}
	return terms
}

// Evidence says what a profile was fitted to, and how well it predicts.
type Evidence struct {
	// Calibrated says that it was fitted to one user's server, which Measured describes.
	Calibrated bool `yaml:"calibrated,omitempty"`
	// Expected are the errors on runs that were left out of the fit.
	// They are for one replica of vLLM without any of KnownFeatures, and FleetExpected for the rest.
	Expected      Expected `yaml:"expected_error_pct,omitempty"`
	FleetExpected Expected `yaml:"fleet_error_pct,omitempty"`
	Measured      []Setup  `yaml:"measured,omitempty"`
	Server        *Server  `yaml:"server,omitempty"`
}

// ErrorsAt returns the errors and ranges of a trust level. A lower level never has smaller ones, nor a fleet than a plain replica.
func (e *Evidence) ErrorsAt(level result.TrustLevel, fleet bool) Errors {
	plain, fleets := e.Expected.Ordered(), Expected{}
	if fleet {
		fleets = e.FleetExpected.Ordered()
	}
	switch level {
	case result.Calibrated:
		return plain.Measured
	case result.Measured:
		return plain.Measured.AtLeast(fleets.Measured)
	case result.Near:
		return plain.Near.AtLeast(fleets.Near)
	case result.Extrapolated:
		return plain.Extrapolated.AtLeast(fleets.Extrapolated)
	}
	return Errors{}
}

// Expected errors depend on how close a machine is to the measured ones.
type Expected struct {
	Measured     Errors `yaml:"measured,omitempty,flow"`
	Near         Errors `yaml:"near,omitempty,flow"`
	Extrapolated Errors `yaml:"extrapolated,omitempty,flow"`
}

// Errors are mean absolute errors of the means, in percent.
type Errors struct {
	TTFT float64 `yaml:"ttft"`
	TPOT float64 `yaml:"tpot"`
	E2E  float64 `yaml:"e2e"`
	// Real means lay within these multiples of the predicted ones in 80% of the runs, at a sensitivity of 1.
	// They may be left out, and then follow from the errors.
	TTFTRange Factors `yaml:"ttft_range,omitempty,flow"`
	TPOTRange Factors `yaml:"tpot_range,omitempty,flow"`
}

// Factors are the low and high end of a range, as multiples of a prediction. The zero value is an unknown range.
type Factors [2]float64

// IsZero lets a file leave out a range that is unknown.
func (f Factors) IsZero() bool { return f == Factors{} }

// Settled returns the errors with both ranges filled in.
func (e Errors) Settled() Errors {
	// Of normal errors, 80% lie within this many times their mean size.
	const meanTo80 = 1.6
	settle := func(r *Factors, pct float64) {
		if factor := 1 + meanTo80*pct/100; r.IsZero() && pct > 0 {
			*r = Factors{1 / factor, factor}
		}
	}
	settle(&e.TTFTRange, e.TTFT)
	settle(&e.TPOTRange, e.TPOT)
	return e
}

// AtLeast returns errors and ranges that are no smaller than either's.
func (e Errors) AtLeast(other Errors) Errors {
	a, b := e.Settled(), other.Settled()
	wider := func(a, b Factors) Factors {
		return Factors{min(cmp.Or(a[0], b[0]), cmp.Or(b[0], a[0])), max(a[1], b[1])}
	}
	return Errors{max(a.TTFT, b.TTFT), max(a.TPOT, b.TPOT), max(a.E2E, b.E2E), wider(a.TTFTRange, b.TTFTRange), wider(a.TPOTRange, b.TPOTRange)}
}

// Ordered returns the errors such that less evidence never has smaller ones.
func (e Expected) Ordered() Expected {
	e.Measured = e.Measured.Settled()
	e.Near = e.Near.AtLeast(e.Measured)
	e.Extrapolated = e.Extrapolated.AtLeast(e.Near)
	return e
}

// A Setup is a model on a GPU that was measured.
type Setup struct {
	Model      string `yaml:"model"`
	Shape      string `yaml:"shape"` // its model.Shape.Signature
	Kind       string `yaml:"kind"`  // its model.Shape.Kind
	Weights    string `yaml:"weights"`
	GPU        string `yaml:"gpu"`
	Generation string `yaml:"generation"`
	Kernels    string `yaml:"kernels"`
	// Features lists, joined by +, those of KnownFeatures that any of its runs had.
	Features string `yaml:"features,omitempty"`
	// Errors are this setup's own, when it was left out of the fit. Only format 1 states them.
	Errors Errors `yaml:"error_pct,omitempty,flow"`
}

// KnownFeatures are the ways in which a deployment can go beyond one plain replica on one host.
var KnownFeatures = []string{"pools", "dp", "wide", "nodes", "stages", "drafts", "overlap", "spares", "all_to_all", "prefill_all_to_all", "all_gather", "prefill_all_gather"}

// Has reports whether the setup has a feature.
func (s Setup) Has(feature string) bool {
	return slices.Contains(strings.Split(s.Features, "+"), feature)
}

// With returns the other setup with the features of both.
func (s Setup) With(other Setup) Setup {
	both := slices.DeleteFunc(slices.Clone(KnownFeatures), func(f string) bool { return !s.Has(f) && !other.Has(f) })
	other.Features = strings.Join(both, "+")
	return other
}
