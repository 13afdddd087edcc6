package latency

import (
	"math"
	"testing"

	"github.com/loadline/loadline/scenario"
)

func TestStartupAndWakeTimesFollowTheWeights(t *testing.T) {
	// Llama-3.1-8B has 16.06 GB of weights.
	for text, want := range map[string][2]float64{
		"scaling: {startup: 30s, sleep: 1}":                                   {30, 0.17 + 16.06/12.7},
		"scaling: {startup: 30s, sleep: 1, weights_bandwidth: 2GB/s}, tp: 2":  {30 + 8.03, 0.17 + 8.03/12.7},
		"scaling: {startup: 30s, sleep: {level: 2}}":                          {30, 0.56 + 16.06/4.1},
		"scaling: {startup: 0s, sleep: {level: 2}, weights_bandwidth: 1GB/s}": {16.06, 0.56 + 16.06},
	} {
		s, err := scenario.Parse("test.yaml", []byte("{model: llama-3.1-8b, cluster: {"+text+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		pool := s.Cluster.Pools["default"]
		r, err := Resolve(s, pool)
		if err != nil {
			t.Fatal(err)
		}
		startup, wake := r.StartupTime(pool.Scaling).Seconds(), r.WakeTime(pool.Scaling).Seconds()
		if math.Abs(startup-want[0]) > 0.01 || math.Abs(wake-want[1]) > 0.01 {
			t.Errorf("%s: starts in %g s and wakes in %g s, want %v", text, startup, wake, want)
		}
	}
}
