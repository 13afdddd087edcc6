package result

// APIServers describes the processes in front of a simulated pool's engines, which tokenize prompts and stream replies.
type APIServers struct {
	PerReplica int `json:"per_replica"`
	// Tokenizing and Streaming are the shares of their time that went into each job.
	Tokenizing float64 `json:"tokenizing"`
	Streaming  float64 `json:"streaming"`
	// MaxRequestsPerS is the rate of such requests at which one replica's API servers would always be busy.
	MaxRequestsPerS float64 `json:"max_requests_per_s"`
}
