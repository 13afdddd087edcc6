package blis

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// An observation is a run against a real server, and where it is kept.
type observation struct {
	*runResults
	header                        *traceHeader
	headerPath, dataPath, itlPath string
	prewarm                       scenario.Duration
}

func observe(ctx context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
	t := newTranslation(d, flags)
	required(t.flag("--model"))
	if !slices.ContainsFunc([]string{"--workload-spec", "--rate", "--concurrency"}, func(name string) bool { return t.flag(name).Given() }) {
		t.flag("--rate").Failf("a real server needs a stated load; give this, --concurrency or --workload-spec")
	}
	w := t.readLoad(t.openSpec())
	if d.Err() != nil {
		return d.Err()
	}
	w.apply(d.Scenario)
	if otherModels(d.Scenario, t.model) != nil {
		d.Scenario.Model = t.model
	}
	describeAdapters(d.Scenario)
	t.setServer(w)
	o := t.newObservation(w)
	if ready, err := t.ready(env); !ready {
		return err
	}
	if err := o.warmServer(ctx, env); err != nil {
		return err
	}
	var options runner.BenchOptions
	options.Driver.OnDone = o.keep
	summary, err := runner.Bench(ctx, d.Scenario, options)
	if summary == nil {
		return err
	}
	o.finish(env, summary)
	return env.Conclude(summary, errors.Join(err, o.print(env.Stdout, sections{}),
		save(env, resultFile{o.headerPath, asYAML(o.header)}, resultFile{o.dataPath, o.traceData}, resultFile{o.itlPath, o.chunkTimes})))
}

func (t *translation) setServer(w *spec) {
	server := &t.Scenario.Server
	required(t.flag("--server-url")).To("server.url")
	server.Model, server.APIKey = t.model, compat.Read(t.flag("--api-key"), "")
	server.Endpoint = t.flag("--api-format").Choice("completions", "completions", "chat")
	server.Stream = !compat.Read(t.flag("--no-streaming"), false)
	if server.Stream && slices.ContainsFunc(w.all(), func(c *client) bool { return c.Streaming != nil && !*c.Streaming }) {
		t.Warnf("streaming-forced", "streaming: false has no effect: every reply is streamed, so that it has a TTFT, unless --no-streaming is given.")
	}
	if !compat.Read(t.flag("--unconstrained-output"), false) {
		server.MinField = "min_tokens"
	} else {
		server.IgnoreEOS = new(false)
		if server.Endpoint == "chat" { // completions would stop at 16 tokens
			server.CapField = "none"
		}
	}
	if compat.Read(t.flag("--scrape-kv-metrics"), false) {
		t.flag("--kv-metrics-url").To("server.metrics_url")
	} else {
		server.Scrape = 0
	}
	if w.all()[0].Class != "" {
		server.Priority = new(true)
		setPriorities(t.Scenario, usualPriorities(), func(priority int) int { return standardPriority + 1 - priority })
		keepClasses(t.Scenario, w.classes())
	}
	t.setGatewayHeader(w, "x-gateway-inference-fairness-id", func(c *client) string { return c.Tenant })
	t.setGatewayHeader(w, "x-gateway-inference-objective", func(c *client) string { return c.Class })
	t.limitClients()
}

func (t *translation) setGatewayHeader(w *spec, name string, valueOf func(*client) string) {
	server, value := &t.Scenario.Server, valueOf(w.all()[0])
	if slices.ContainsFunc(w.all(), func(c *client) bool { return valueOf(c) != value }) {
		t.Warnf("header-not-sent", "The header %s is not sent, because it would differ between clients.", name)
	} else if value != "" {
		if server.Headers == nil {
			server.Headers = map[string]string{}
		}
		server.Headers[name] = value
	}
}

// limitClients shares --max-concurrency among the clients of lone requests, by their rates.
func (t *translation) limitClients() {
	var paced []*scenario.Client
	var total scenario.Rate
	for _, name := range slices.Sorted(maps.Keys(t.Scenario.Clients)) {
		c := t.Scenario.Clients[name]
		c.Timeout = cmp.Or(c.Timeout, duration(readTimeout(t.flag("--timeout"))))
		switch {
		case c.Concurrency > 0 && t.flag("--think-time-dist").Given():
			c.Rest = t.readThinkTime()
		case c.Concurrency == 0 && c.Turns == nil:
			paced, total = append(paced, c), total+c.Rate
		}
	}
	for _, c := range paced {
		most := compat.Within(t.flag("--max-concurrency"), 256, 1, 10_000_000)
		c.Concurrency = max(1, int(float64(most)*float64(c.Rate/total)))
	}
}

func (t *translation) newObservation(w *spec) *observation {
	o := &observation{
		runResults: newRunResults(t.Scenario, defaultBlockSize, t.overrideTargets(w.Goodput)),
		headerPath: outputPath(required(t.flag("--trace-header")), ""), dataPath: outputPath(required(t.flag("--trace-data")), ""),
		prewarm: compat.Read[scenario.Duration](t.flag("--prewarm-duration"), 0),
	}
	if o.headerPath == o.dataPath {
		t.flag("--trace-data").Failf("the header and the data need a file each")
	}
	o.header = o.traceHeader("real")
	o.header.WarmUp = count(t.flag("--warmup-requests"), 0)
	o.header.Server = &observedServer{compat.Read(t.flag("--server-type"), "vllm"), t.model}
	t.Scenario.WarmupRequests = o.header.WarmUp
	if rtt := compat.Within(t.flag("--rtt-ms"), 0, 0, 1e9); rtt > 0 {
		o.header.Network = &observedNetwork{rtt}
	}
	if t.Scenario.Server.Scrape > 0 {
		o.header.Cache = &observedCache{Source: "gpu-prefix-cache-fallback", Commit: compat.Read(t.flag("--vllm-commit"), "")}
	}
	t.Scenario.Server.RecordChunks = compat.Read(t.flag("--record-itl"), false)
	if t.Scenario.Server.RecordChunks {
		o.itlPath = cmp.Or(outputPath(t.flag("--itl-output"), ""), plainFile(t.flag("--trace-data"), trimExtension(o.dataPath)+".itl.csv"))
	}
	return o
}

// warmServer sends small requests, a few at a time, and keeps nothing of them.
func (o *observation) warmServer(ctx context.Context, env *compat.Env) error {
	if o.prewarm == 0 {
		return nil
	}
	env.Remarkf("Warming the server for %v.", o.prewarm)
	s, small := scenario.New(), scenario.Default[scenario.Client]()
	small.Concurrency = 4
	small.Input = scenario.Constant(256.0)
	small.Output = scenario.Constant(64.0)
	s.Server = o.scenario.Server
	s.Duration = o.prewarm
	s.Clients = map[string]*scenario.Client{"prewarm": small}
	_, err := runner.Bench(ctx, s, runner.BenchOptions{})
	return err
}

// finish drops the warm-up, and adds what the server said. Every time counts from the start:
// BLIS dates some from 1970, and its own replay then times them all out.
func (o *observation) finish(env *compat.Env, summary *result.Summary) {
	o.runResults.finish(summary)
	o.requests = o.requests[min(o.header.WarmUp, len(o.requests)):]
	o.header.CreatedAt = summary.Server.Start.UTC().Format(time.RFC3339Nano)
	for i := range o.requests {
		r := &o.requests[i]
		o.add(&r.Record)
		r.row.Whole, r.row.Error = !summary.Server.Streamed, r.Reason
		if r.Status == result.OK {
			r.row.ServerInput = r.Input
			r.row.Output = r.Output
			r.row.First = cmp.Or(r.row.First, r.row.Last)
		}
		if r.Observed != nil {
			r.row.Finish = r.Observed.Finish
			r.row.Chunks = len(r.Observed.Chunks)
		}
	}
	if len(o.requests) > 0 && o.header.WarmUp > 0 {
		o.end -= o.requests[0].Due
	}
	o.cluster = o.counters.cluster()
	if scraped := summary.Server.Metrics; o.header.Cache != nil && scraped != nil && scraped.CacheHitRate != nil {
		o.header.Cache.HitRate = *scraped.CacheHitRate
	} else if o.header.Cache != nil {
		o.header.Cache = nil
		env.Remarkf("warning: The server's metrics gave no cache hit rate, so the trace has none.")
	}
}

func (o *observation) chunkTimes(w io.Writer) error {
	rows := textfile.NewCSVWriter(w)
	err := rows.Write("request_id", "chunk_index", "timestamp_us")
	for _, r := range o.requests {
		if r.Observed == nil {
			continue
		}
		for i, at := range r.Observed.Chunks {
			err = cmp.Or(err, rows.Write(strconv.Itoa(r.row.ID), strconv.Itoa(i), strconv.FormatInt(at.Microseconds(), 10)))
		}
	}
	return cmp.Or(err, rows.Flush())
}
