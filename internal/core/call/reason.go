package call

// These reasons are no failure: the client chose not to wait for a reply.
const (
	// HungUp is the reason of a request that its client canceled on purpose.
	HungUp = "the client hung up"
	// SkippedAfterCancel is the reason of a request that was never sent, because it waited for such a request.
	SkippedAfterCancel = "the client hung up earlier in its session"
)

// SkippedAfterFailure is the reason of a request that was never sent, because one that it waited for failed.
const SkippedAfterFailure = "an earlier request of its session did not succeed"
