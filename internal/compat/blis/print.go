package blis

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/result"
)

// A printer writes BLIS's standard output, which scripts search by its headings and labels.
type printer struct {
	*runResults
	out *bufio.Writer
}

func (p printer) linef(format string, args ...any) {
	fmt.Fprintln(p.out, page.Plain(fmt.Sprintf(format, args...)))
}

func (p printer) heading(name string) { p.linef("=== %s ===", name) }

func (o *runResults) print(w io.Writer, extras sections) error {
	p := printer{o, bufio.NewWriter(w)}
	var blocks []*block
	if fleet := o.summary.Cluster; fleet != nil && len(fleet.Replicas) > 1 {
		for replica := range max(len(fleet.Replicas), len(o.instances)-1) {
			blocks = append(blocks, o.instance(replica).block(instanceName(replica), o.end.Seconds()))
		}
	}
	for _, b := range append(blocks, o.clusterBlock()) {
		p.heading("Simulation Metrics")
		if err := atomicfile.JSON(b)(p.out); err != nil {
			return err
		}
	}
	p.fitness(extras.fitness)
	p.anomalies()
	p.cache()
	p.perClass()
	p.perModel()
	p.perTenant()
	p.perSession()
	p.transfers()
	if extras.decisions {
		p.decisions()
	}
	return p.out.Flush()
}

// sections are those that flags ask for.
type sections struct {
	fitness   map[string]float64 // weights
	decisions bool
}

var fitnessKeys = []string{"throughput", "tokens_per_sec", "mean_ttft", "p50_ttft", "p99_ttft", "mean_e2e", "p50_e2e", "p99_e2e"}

func (p printer) fitness(weights map[string]float64) {
	if len(weights) == 0 {
		return
	}
	b := p.clusterBlock()
	terms := map[string]float64{"throughput": b.ResponsesPerS / (b.ResponsesPerS + 100), "tokens_per_sec": b.TokensPerS / (b.TokensPerS + 10_000)}
	for name, h := range map[string]*metrics.Histogram{"ttft": &p.cluster.ttft, "e2e": &p.cluster.e2e} {
		if h.Count() > 0 { // serving nothing earns nothing
			terms["mean_"+name] = 1 / (1 + meanMs(h))
			terms["p50_"+name] = 1 / (1 + percentileMs(h, 50))
			terms["p99_"+name] = 1 / (1 + percentileMs(h, 99))
		}
	}
	keys, score := slices.Sorted(maps.Keys(weights)), 0.0
	for _, key := range keys {
		score += weights[key] * terms[key]
	}
	p.heading("Fitness Evaluation")
	p.linef("Score: %f", score)
	for _, key := range keys {
		p.linef("  %s: %f", key, terms[key])
	}
}

func (p printer) rejected() (sum int) {
	for _, class := range p.classes {
		sum += class.rejected
	}
	return sum
}

func (p printer) anomalies() {
	if p.rejected()+p.cluster.unservable+p.cluster.timedOut+p.cluster.failed == 0 {
		return
	}
	p.heading("Anomaly Counters")
	p.linef("Rejected Requests (Admission): %d", p.rejected())
	for _, name := range slices.Sorted(maps.Keys(p.classes)) {
		if shed := p.classes[name].rejected; shed > 0 {
			p.linef("  Shed (%s): %d", name, shed)
		}
	}
	p.linef("Dropped Unservable: %d", p.cluster.unservable)
	p.linef("Timed Out Requests: %d", p.cluster.timedOut)
	if p.cluster.failed > 0 {
		p.linef("Failed Requests: %d", p.cluster.failed)
	}
}

func (p printer) cache() {
	if p.cluster.preemptions > 0 || p.cluster.reusedBlocks > 0 {
		p.heading("KV Cache Metrics")
		p.linef("Preemption Rate: %.4f", compat.Ratio(p.cluster.preemptions, p.cluster.completed))
		p.linef("Cache Hit Rate: %.4f", p.cluster.hitRate())
	}
}

func (p printer) perClass() {
	if !p.byClass || len(p.classes) < 2 && len(p.summary.Classes) == 0 {
		return
	}
	p.heading("Per-SLO Metrics")
	inMicros := func(label string, h *metrics.Histogram) {
		p.linef("    %-5s mean=%.2f p99=%.2f (n=%d)", label, 1e3*meanMs(h), 1e3*percentileMs(h, 99), h.Count())
	}
	for _, name := range slices.Sorted(maps.Keys(p.classes)) {
		p.linef("  %s:", name)
		inMicros("TTFT:", &p.classes[name].ttft)
		inMicros("ITL:", &p.classes[name].itl)
		inMicros("E2E:", &p.classes[name].e2e)
	}
}

func (p printer) perModel() {
	models := p.summary.Models
	if len(models) == 0 {
		return
	}
	p.heading("Per-Model Metrics")
	for _, name := range slices.Sorted(maps.Keys(models)) {
		m := models[name]
		if m.TTFT == nil || m.E2E == nil {
			continue
		}
		p.linef("  %s:", name)
		p.linef("    TTFT: p50=%.2f p99=%.2f (n=%d)", 1e3*m.TTFT.P50, 1e3*m.TTFT.P99, m.TTFT.Count)
		p.linef("    E2E:  p50=%.2f p99=%.2f (n=%d)", 1e3*m.E2E.P50, 1e3*m.E2E.P99, m.E2E.Count)
		p.linef("    Throughput: %.2f req/s, %.2f tok/s", compat.Ratio(m.Requests.OK, p.end.Seconds()), compat.Ratio(m.Tokens.Output, p.end.Seconds()))
	}
}

func (p printer) perTenant() {
	tenants := p.summary.Tenants
	if len(tenants) == 0 {
		return
	}
	p.heading("Per-Tenant Metrics")
	for _, name := range slices.Sorted(maps.Keys(tenants)) {
		p.linef("  %s: requests=%d, tokens=%d", name, tenants[name].Requests.OK, tenants[name].Tokens.Output)
	}
	if fleet := p.summary.Cluster; fleet != nil && fleet.Fairness != nil {
		p.linef("  Jain Fairness Index: %.4f", fleet.Fairness.OutputTokens)
	}
}

func (p printer) perSession() {
	if p.laterRounds.Count() == 0 {
		return
	}
	inMs := func(label string, h *metrics.Histogram) {
		p.linef("  %-20s mean=%.2f p50=%.2f p95=%.2f p99=%.2f ms (n=%d)", label, meanMs(h), percentileMs(h, 50), percentileMs(h, 95), percentileMs(h, 99), h.Count())
	}
	p.heading("Session Metrics")
	p.linef("  Sessions: %d", p.firstRounds.Count())
	inMs("TTFT cold (round 0):", &p.firstRounds)
	inMs("TTFT warm (round≥1):", &p.laterRounds)
	inMs("Session duration:", &p.sessions)
}

func (p printer) transfers() {
	fleet := p.summary.Cluster
	if fleet == nil || fleet.Transfer == nil {
		return
	}
	p.heading("PD Metrics")
	p.linef("Disaggregated Requests: %d", fleet.Transfer.Transfers)
	for _, pool := range []string{"Prefill", "Decode"} {
		p.linef("%s Throughput: %.4f sub-req/s", pool, compat.Ratio(fleet.Pools[strings.ToLower(pool)].Requests, p.end.Seconds()))
	}
}

func (p printer) decisions() {
	arrived := p.summary.Requests.Total - p.summary.Requests.Skipped
	targets := slices.DeleteFunc(slices.Clone(p.summary.Cluster.Replicas), func(r result.Replica) bool { return r.Requests == 0 })
	p.heading("Trace Summary")
	p.linef("Total Decisions: %d", arrived)
	p.linef("  Admitted: %d", arrived-p.rejected())
	p.linef("  Rejected: %d", p.rejected())
	p.linef("Unique Targets: %d", len(targets))
	p.linef("Target Distribution:")
	for _, r := range targets {
		p.linef("  %s: %d", instanceName(r.ID), r.Requests)
	}
}
