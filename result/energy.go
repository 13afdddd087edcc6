package result

// Energy is what the GPUs drew during a run, without the rest of their machines. A simulation
// predicts it, and a benchmark reads it from dcgm-exporter.
type Energy struct {
	MeanWatts float64 `json:"mean_watts"` // of all the GPUs together
	Joules    float64 `json:"joules"`
	// JoulesPerToken counts the input and output tokens of the requests that succeeded.
	JoulesPerToken       float64 `json:"joules_per_token,omitempty"`
	JoulesPerOutputToken float64 `json:"joules_per_output_token,omitempty"`
}
