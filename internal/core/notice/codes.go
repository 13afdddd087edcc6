package notice

// These are the codes that one package writes and another looks for. Every other code is
// written where its notice arises.
const (
	// NoEffect says that an option was accepted and changed nothing. It is About the option's path.
	NoEffect = "no-effect"
	// NothingMeasured says that a run has no request to give figures for.
	NothingMeasured = "nothing-measured"
	// RequestsFailed says that some requests did not succeed.
	RequestsFailed = "requests-failed"
	// Overloaded says that the backlog kept growing.
	Overloaded = "overloaded"
	// BacklogLimit says that a run was ended, since it had as many requests in flight as it may.
	BacklogLimit = "backlog-limit"
	// ScalingCapped says that an autoscaler wanted more replicas than its maximum. It is About the pool.
	ScalingCapped = "scaling-capped"
	// InternalError says that a fault in loadline itself cost a study one of its runs.
	InternalError = "internal-error"
)
