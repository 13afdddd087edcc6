package deploy

import (
	"time"

	"github.com/loadline/loadline/internal/files/manifest"
	"github.com/loadline/loadline/internal/live/prom"
	"github.com/loadline/loadline/scenario"
)

func (p *servedPool) scales() bool { return p.Scaling != nil && max(p.Scaling.Min, 1) < p.Scaling.Max }

// scaler describes the pool's ScaledObject. It is nil for a pool that KEDA could not resize.
func (p *servedPool) scaler() *manifest.Scaler {
	if !p.scales() {
		return nil
	}
	s := p.Scaling
	scaler := &manifest.Scaler{
		Min: max(s.Min, 1), Max: s.Max, Target: s.Target, Busiest: s.Signal == "busiest",
		Interval: time.Duration(s.Interval), UpWindow: time.Duration(s.UpWindow), DownWindow: time.Duration(s.DownWindow),
		NeverDown: !s.Down, MaxAdded: s.MaxStarting, MaxRemoved: s.MaxRemoved,
	}
	quantities := map[string][]prom.Quantity{"queue": {prom.Waiting}, "kv": {prom.KVUsage}}[s.Signal]
	if quantities == nil {
		quantities = []prom.Quantity{prom.Running, prom.Waiting}
	}
	prefix := map[string]string{scenario.VLLM: "vllm:", scenario.SGLang: "sglang:", scenario.TRTLLM: "trtllm_"}[p.Engine.Kind]
	for _, q := range quantities {
		scaler.Metrics = append(scaler.Metrics, q.NameWith(prefix))
	}
	return scaler
}

// scalingGaps say where KEDA will not do what was simulated.
func (p *servedPool) scalingGaps() (gaps []string) {
	s := p.Scaling
	if s == nil {
		return nil
	}
	add := func(applies bool, gap string) {
		if applies {
			gaps = append(gaps, gap)
		}
	}
	add(s.Min == 0, "The pool was simulated as scaling to zero. An engine's metrics cannot start its own first replica, so one is kept here; "+
		"to go to zero, add a KEDA trigger on your gateway's queue.")
	add(s.Signal == "busiest", "Kubernetes scales in proportion to the busiest replica's excess, and not one replica at a time.")
	add(s.DownTarget > 0 || s.WaitingTokens > 0, "The ScaledObject has nothing like down_target or waiting_tokens, which were simulated.")
	add(s.Sleep != nil, "Replicas were simulated as sleeping. KEDA deletes them, so each will take a whole start-up to return.")
	add(s.Priority != 0, "The pool was simulated with a priority for the nodes' GPUs. Give its pods a PriorityClass, in which a higher value comes first.")
	return gaps
}
