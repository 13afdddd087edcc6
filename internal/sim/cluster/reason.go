package cluster

// The reasons for which the gateway rejects a request.
const (
	Shed             = "shed by the gateway"
	OverTenantBudget = "over the tenant's budget"
	BucketEmpty      = "token bucket empty"
	RefusedByPolicy  = "refused by the admission policy"
	QueueFull        = "gateway queue full"
	Displaced        = "displaced from the gateway queue"
	Evicted          = "evicted for a more urgent request"
	QueueTimedOut    = "waited too long in the gateway queue"
)

func unservedModel(model string) string {
	if model == "" {
		return "it names no model, and the pools serve several"
	}
	return "no pool serves the model " + model
}
