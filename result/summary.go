package result

// Format is the version of the summary's layout.
const Format = 1

// A Summary is the outcome of a run: what --json prints and summary.json holds.
// A figure with no samples is absent, never 0.
type Summary struct {
	Format int    `json:"format"`
	Mode   string `json:"mode"` // run or bench
	Model  string `json:"model,omitempty"`

	Figures
	WarmupRequests int `json:"warmup_requests,omitempty"` // sent, and left out of every figure

	SLOs    []SLO              `json:"slos,omitempty"`
	Clients map[string]Figures `json:"clients,omitempty"`
	Classes map[string]Figures `json:"classes,omitempty"`
	Tenants map[string]Figures `json:"tenants,omitempty"`
	Stages  map[string]Figures `json:"stages,omitempty"`
	// Models is absent unless the scenario's clients or pools name their own.
	Models map[string]Model `json:"models,omitempty"`
	// StageOrder names the stages in the order in which they ran.
	StageOrder []string `json:"stage_order,omitempty"`

	// Trust says how far a simulation's step times can be relied on. It is absent for a real server.
	Trust *Trust `json:"trust,omitempty"`

	// Server is absent from a simulation.
	Server *Server `json:"server,omitempty"`

	// Overloaded says that the backlog kept growing, so latencies depend on the run's length.
	Overloaded bool `json:"overloaded,omitempty"`
	// UnsentShare is the largest share of a client's scheduled arrivals that its own concurrency limit kept it from sending.
	UnsentShare float64 `json:"unsent_share,omitempty"`
	// Interrupted says that the run was stopped early, and the figures cover what had finished.
	Interrupted bool `json:"interrupted,omitempty"`
	// Invalid gives each cause for which a measurement cannot be trusted.
	Invalid []string `json:"invalid,omitempty"`
	// Notes say how inputs were read. Warnings say what may mislead.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings"`
	// Notices repeat the sentences of Invalid, Notes and Warnings with a code for each, so
	// that a program need not match their wording.
	Notices []Notice `json:"notices,omitempty"`

	// Energy is absent where it was neither predicted nor measured.
	Energy *Energy `json:"energy,omitempty"`

	// Cluster is absent from a measurement of a real server.
	Cluster *Cluster `json:"cluster,omitempty"`

	// Series follow the run over time. A results folder keeps them in a file of their own.
	Series []Series `json:"-"`
}

// Figures describe a set of requests. Latencies and tokens cover the successful ones.
type Figures struct {
	DurationS  float64     `json:"duration_s"` // first arrival to last completion
	Requests   Requests    `json:"requests"`
	Tokens     Tokens      `json:"tokens"`
	Throughput *Throughput `json:"throughput,omitempty"`

	TTFT     *Distribution `json:"ttft_ms,omitempty"`
	TPOT     *Distribution `json:"tpot_ms,omitempty"` // one mean gap a request
	ITL      *Distribution `json:"itl_ms,omitempty"`  // every gap between tokens
	E2E      *Distribution `json:"e2e_ms,omitempty"`
	Queue    *Distribution `json:"queue_ms,omitempty"`
	Lateness *Distribution `json:"lateness_ms,omitempty"`
	// Answer is the time to the first token after the reasoning, for requests that reasoned.
	Answer *Distribution `json:"answer_ms,omitempty"`
	// Session is the time from a session's start to its end, for sessions of several requests.
	Session *Distribution `json:"session_ms,omitempty"`

	// WaitMs is a successful request's mean wait, by what held it up.
	WaitMs      map[string]float64 `json:"wait_ms,omitempty"`
	Cache       *Cache             `json:"cache,omitempty"`
	Preemptions int                `json:"preemptions"`
	Retries     int                `json:"retries,omitempty"`
	// Reasons counts the requests that did not succeed, by cause.
	Reasons map[string]int `json:"reasons,omitempty"`
}

// A Model describes the requests for one model, and the pools that served them.
type Model struct {
	Figures
	// SLOs judges this model's requests alone, by each objective that covers some of them.
	SLOs []SLO `json:"slos,omitempty"`
	// Trust and Cost are absent from a measurement of a real server.
	Trust *Trust `json:"trust,omitempty"`
	Cost  *Cost  `json:"cost,omitempty"`
}

// Requests counts requests by how they ended. The parts add up to Total.
type Requests struct {
	Total      int `json:"total"`
	OK         int `json:"ok"`
	Rejected   int `json:"rejected"`
	TimedOut   int `json:"timed_out"`
	Canceled   int `json:"canceled"`
	Failed     int `json:"failed"`
	Skipped    int `json:"skipped"`
	Unfinished int `json:"unfinished"`
	// SkippedAfterCancel is the part of Skipped that follows a request canceled on purpose. Like Canceled, it is no failure.
	SkippedAfterCancel int `json:"skipped_after_cancel,omitempty"`
}

// Tokens are totals over successful requests.
type Tokens struct {
	Input     int64 `json:"input"`
	Output    int64 `json:"output"`
	Cached    int64 `json:"cached"`
	Reasoning int64 `json:"reasoning,omitempty"`
}

// Throughput is successful work over DurationS.
type Throughput struct {
	RequestsPerS     float64 `json:"requests_per_s"`
	OutputTokensPerS float64 `json:"output_tokens_per_s"`
	// GoodputPerS counts the requests that were within every latency bound set for them.
	GoodputPerS float64 `json:"goodput_per_s"`
	// ArrivalsPerS is the load that was offered: the requests sent, over the time from the first's being due to the last's.
	// It is absent if all were due at once.
	ArrivalsPerS float64 `json:"arrivals_per_s,omitempty"`
}

// A Distribution is in milliseconds. Its mean is exact, and its percentiles are within 0.5%.
type Distribution struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean"`
	Min   float64 `json:"min"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P95   float64 `json:"p95"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
}

// Cache describes the reuse of prompts.
type Cache struct {
	HitRate float64 `json:"hit_rate"` // cached over input tokens
}

// An SLO is the verdict on one objective.
type SLO struct {
	Expr   string `json:"expr"`
	Client string `json:"client,omitempty"`
	Class  string `json:"class,omitempty"`
	// Value is absent when it has no samples, or falls among requests that failed.
	Value *float64 `json:"value,omitempty"`
	Unit  string   `json:"unit"`
	Met   bool     `json:"met"`
}

// Met reports whether every objective was met.
func (s *Summary) Met() bool {
	for _, slo := range s.SLOs {
		if !slo.Met {
			return false
		}
	}
	return true
}
