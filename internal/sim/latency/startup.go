package latency

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/scenario"
)

// A wakeCost is a fixed time, and the rate at which each GPU then gets its weights back.
type wakeCost struct{ seconds, bytesPerS float64 }

// wakeCosts are by sleep level. Each is the line through the two wake times that vLLM published for it, of Qwen3-0.6B and Phi-3-vision on an A100.
var wakeCosts = map[int]wakeCost{1: {0.17, 12.7e9}, 2: {0.56, 4.1e9}}

// StartupTime is the mean time from ordering a replica until it takes traffic.
func (r *Replica) StartupTime(s *scenario.Scaling) clock.Time {
	return clock.Time(s.Startup) + r.readingTime(s)
}

// readingTime is how long the weights take to come from their source. It is 0 if no bandwidth is stated, or there is no model.
func (r *Replica) readingTime(s *scenario.Scaling) clock.Time {
	if s.WeightsBandwidth == 0 || r.Machine == nil {
		return 0
	}
	return clock.Seconds(r.Machine.loaded().Size().Bytes / float64(s.WeightsBandwidth))
}

// WakeTime is how long a sleeping replica takes until it takes traffic again.
func (r *Replica) WakeTime(s *scenario.Scaling) clock.Time {
	cost := wakeCosts[s.Sleep.Level]
	switch {
	case s.Sleep.Wake > 0:
		return clock.Time(s.Sleep.Wake)
	case r.Machine == nil || s.Sleep.Level == 2 && s.WeightsBandwidth > 0:
		return clock.Seconds(cost.seconds) + r.readingTime(s)
	}
	return clock.Seconds(cost.seconds + r.Machine.weightBytes()/cost.bytesPerS)
}
