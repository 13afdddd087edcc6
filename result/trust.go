package result

// A TrustLevel says what a simulation's step times rest on.
type TrustLevel string

// The levels, from the firmest.
const (
	// Calibrated step times were fitted to the user's own server.
	Calibrated TrustLevel = "calibrated"
	// Measured says that the fit included this model on this GPU.
	Measured TrustLevel = "measured"
	// Near says that it included models of this kind on GPUs of this generation.
	Near TrustLevel = "near"
	// Extrapolated says that it included nothing close.
	Extrapolated TrustLevel = "extrapolated"
	// Assumed step times come from figures in the scenario, and were never compared with a GPU.
	Assumed TrustLevel = "assumed"
)

// Trust says how far a simulated summary can be relied on. With several pools it is the weakest's.
type Trust struct {
	Level TrustLevel `json:"level"`
	// Basis is a sentence that gives the reason.
	Basis string `json:"basis"`
	// The errors to expect in the means, from cross-validation. They are absent if unknown.
	TTFTErrorPct float64 `json:"ttft_error_pct,omitempty"`
	TPOTErrorPct float64 `json:"tpot_error_pct,omitempty"`
	E2EErrorPct  float64 `json:"e2e_error_pct,omitempty"`

	// A real run's mean TTFT and TPOT would lie within these ranges four times in five.
	// They are absent if the errors are unknown, and where the trust is not that of one run.
	TTFTRangeMs Range `json:"ttft_range_ms,omitzero"`
	TPOTRangeMs Range `json:"tpot_range_ms,omitzero"`
	// StepRange is the 80% range of real step times, as multiples of the simulated ones.
	StepRange Range `json:"step_range,omitzero"`
	// Sensitivity is what widens the ranges near saturation.
	Sensitivity Sensitivity `json:"sensitivity,omitzero"`
}

// A Range holds a figure four times in five. The zero value is an unknown range.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Times scales both ends.
func (r Range) Times(factor float64) Range { return Range{r.Low * factor, r.High * factor} }

// Sensitivity estimates by how many percent a run's means would grow if every step took 1% longer.
type Sensitivity struct {
	TTFT float64 `json:"ttft"`
	TPOT float64 `json:"tpot"`
}
