package policy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/loadline/loadline"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/scenario"
)

// longLane keeps long prompts on the last replica, so that no short one waits behind them.
type longLane struct{ above int }

func (l longLane) Pick(request policy.Request, fleet policy.Fleet) int {
	last := fleet.Len() - 1
	if request.Input > l.above {
		return last
	}
	best := 0
	for i := range last {
		if fleet.At(i).InFlight < fleet.At(best).InFlight {
			best = i
		}
	}
	return best
}

func ExampleRouter() {
	s, err := scenario.Parse("lanes.yaml", []byte(`
model: llama-3.1-8b
clients:
  chat: {rate: 20, max_requests: 2000, input: 300}
  documents: {rate: 0.5, max_requests: 50, input: 30000}
cluster: {replicas: 3}
`))
	if err != nil {
		log.Fatal(err)
	}
	usual, err := loadline.Run(context.Background(), s, loadline.Options{})
	if err != nil {
		log.Fatal(err)
	}
	lanes, err := loadline.Run(context.Background(), s, loadline.Options{Router: longLane{above: 8000}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("requests on the last replica:", lanes.Cluster.Replicas[2].Requests)
	fmt.Println("chat's p99 TTFT is less than half:", lanes.Clients["chat"].TTFT.P99 < usual.Clients["chat"].TTFT.P99/2)
	// Output:
	// requests on the last replica: 50
	// chat's p99 TTFT is less than half: true
}
