package result

// A Tier describes one store of KV below the GPUs' caches, summed over the
// replicas that have it, for the whole run with its warm-up.
type Tier struct {
	Name   string `json:"name"`
	Shared bool   `json:"shared"`
	// SizeBytes and PeakBytes, the most that it held, are for one replica unless it is shared.
	SizeBytes int64 `json:"size_bytes"`
	PeakBytes int64 `json:"peak_bytes"`

	// HitTokens are the prompt tokens loaded from it, a request counted once. HitRate is their share of all prompt tokens.
	HitTokens int64   `json:"hit_tokens"`
	HitRate   float64 `json:"hit_rate"`
	Loads     int64   `json:"loads"`
	// DeclinedTokens were there, and were computed because that was faster.
	DeclinedTokens int64 `json:"declined_tokens,omitempty"`

	LoadedBytes  int64 `json:"loaded_bytes"`
	WrittenBytes int64 `json:"written_bytes"`
	EvictedBytes int64 `json:"evicted_bytes"`
	ExpiredBytes int64 `json:"expired_bytes,omitempty"`
	// SkippedBytes were not written, because earlier writes had not drained.
	SkippedBytes int64 `json:"skipped_bytes,omitempty"`

	// Busy is the share of time in which its link was moving bytes. WriteBusy is that of a separate link for writes.
	Busy      float64 `json:"busy"`
	WriteBusy float64 `json:"write_busy,omitempty"`
	USD       float64 `json:"usd,omitempty"`
}
