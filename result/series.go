package result

// A Series is one quantity over time, in equal windows from the run's start.
type Series struct {
	Name    string  `json:"name"`
	Unit    string  `json:"unit"`
	WindowS float64 `json:"window_s"`
	// Values holds nil for a window with no samples.
	Values []*float64 `json:"values"`
}
