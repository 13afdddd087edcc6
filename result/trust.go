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
}
