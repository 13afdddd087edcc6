package result

// Cluster describes what the simulated fleet did over the whole run, warm-up included.
type Cluster struct {
	Cost  Cost            `json:"cost"`
	Pools map[string]Pool `json:"pools"`
	// Replicas lists them by ID. Of a very large fleet it has only the first.
	Replicas []Replica `json:"replicas"`
	Gateway  *Gateway  `json:"gateway,omitempty"`
	Transfer *Transfer `json:"transfer,omitempty"`
	// Tiers lists the stores of KV below the GPUs, nearest first.
	Tiers    []Tier    `json:"tiers,omitempty"`
	Fairness *Fairness `json:"fairness,omitempty"`
	// Nodes describes the GPU budget, if there is one.
	Nodes map[string]Nodes `json:"nodes,omitempty"`
	// Events lists the changes to the fleet. Of very many it has only the first.
	Events []Event `json:"events,omitempty"`
}

// Cost pays for each replica from its order until it is gone. Dollars are absent if a GPU has no price.
type Cost struct {
	GPUHours   float64 `json:"gpu_hours"`
	MeanGPUs   float64 `json:"mean_gpus"` // after the warm-up
	USD        float64 `json:"usd,omitempty"`
	USDPerHour float64 `json:"usd_per_hour,omitempty"` // the mean after the warm-up
	// Each of these puts the whole hourly cost on the tokens of successful requests.
	USDPerMillionTokens       float64 `json:"usd_per_million_tokens,omitempty"`
	USDPerMillionOutputTokens float64 `json:"usd_per_million_output_tokens,omitempty"`
}

// Work is what a replica or a pool did. Shares and means are over the time that it was paid for.
type Work struct {
	// Requests counts those routed there. One that is retried, or split between
	// a prefill and a decode replica, counts on each replica that it reaches.
	Requests      int   `json:"requests"`
	PrefillTokens int64 `json:"prefill_tokens"` // computed, so without those that were cached
	OutputTokens  int64 `json:"output_tokens"`
	// HitRate covers the prompts that it computed, and MeanTTFTMs the replies that it finished.
	HitRate     *float64 `json:"hit_rate,omitempty"`
	MeanTTFTMs  *float64 `json:"mean_ttft_ms,omitempty"`
	Busy        float64  `json:"busy"`                 // the share of time in which a step was running
	MeanBatch   float64  `json:"mean_batch,omitempty"` // requests in a step
	MeanKVUse   float64  `json:"mean_kv_use"`
	Preemptions int64    `json:"preemptions"`
	GPUHours    float64  `json:"gpu_hours"`
	USD         float64  `json:"usd,omitempty"`
}

// A Pool is a group of identical replicas.
type Pool struct {
	Model          string  `json:"model,omitempty"` // as in the summary's models
	Role           string  `json:"role"`
	GPU            string  `json:"gpu,omitempty"` // absent if a fixed step time stands for it
	GPUsPerReplica int     `json:"gpus_per_replica"`
	KVTokens       int     `json:"kv_tokens"` // on each replica
	MeanReplicas   float64 `json:"mean_replicas"`
	PeakReplicas   int     `json:"peak_replicas"`
	// Imbalance is the requests of its busiest replica over the mean, for a pool of several that all ran throughout.
	Imbalance float64 `json:"imbalance,omitempty"`
	// ShortOfGPUsS is how long it wanted a replica for which the nodes had no room.
	ShortOfGPUsS float64 `json:"short_of_gpus_s,omitempty"`
	// APIServers is absent under a timing model in which their work takes no time.
	APIServers *APIServers `json:"api_servers,omitempty"`
	// Adapters is absent if it serves no LoRA adapters.
	Adapters *Adapters `json:"adapters,omitempty"`
	Work
}

// Nodes describes a group of identical machines. Unlike Cost, it counts the GPUs that no replica held.
type Nodes struct {
	GPU         string  `json:"gpu"`
	GPUsPerNode int     `json:"gpus_per_node"`
	MeanNodes   float64 `json:"mean_nodes"`
	PeakNodes   int     `json:"peak_nodes"`
	// PeakGPUs is the most that replicas held at once, and MaxGPUs the most that the budget allows.
	PeakGPUs int `json:"peak_gpus"`
	MaxGPUs  int `json:"max_gpus"`
	// GPUHours and USD pay for whole nodes, each from its order until it is given back.
	GPUHours float64 `json:"gpu_hours"`
	USD      float64 `json:"usd,omitempty"`
}

// A Replica is one engine.
type Replica struct {
	ID     int     `json:"id"`
	Pool   string  `json:"pool"`
	StartS float64 `json:"start_s"`
	EndS   float64 `json:"end_s"`
	Work
}

// Gateway describes the gateway's queue, if it ever held a request.
type Gateway struct {
	MeanQueue float64 `json:"mean_queue"`
	PeakQueue int     `json:"peak_queue"`
}

// Transfer describes the KV moved from prefill to decode replicas.
type Transfer struct {
	Transfers int64 `json:"transfers"`
	Bytes     int64 `json:"bytes"`
	// Busy is the share of time in which the busiest link was moving bytes.
	Busy float64 `json:"busy"`
	// LocalPrefills counts the prompts that a decode replica computed itself.
	LocalPrefills int `json:"local_prefills"`
}

// Fairness holds Jain's indexes over tenants: 1 when all are equal, 1/n when one has everything.
type Fairness struct {
	OutputTokens float64 `json:"output_tokens"`
	// Success compares the shares of their requests that succeeded, so it allows for unequal demand.
	Success float64 `json:"success"`
}

// An Event is a change to the fleet.
type Event struct {
	TimeS   float64 `json:"time_s"`
	Replica int     `json:"replica"`
	Pool    string  `json:"pool"`
	What    string  `json:"what"` // ordered, waking, ready, draining, displaced, asleep, gone, died, slowed or recovered
}
