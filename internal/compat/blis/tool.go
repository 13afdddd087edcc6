// Package blis stands in for BLIS: its commands, workload specs, policy files, traces and metrics.
package blis

import (
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/schema"
)

// Tool describes BLIS's commands and files.
func Tool() *compat.Tool {
	return &compat.Tool{
		Name: "blis", Short: "Run BLIS's command lines, workload specs and policy files", Commands: commands,
		Spellings:  compat.Spellings{"--requests": "--num-requests", "--duration": "--horizon", "--wait": "", "--mock": ""},
		Recognizes: func(file *schema.Node) bool { return isSpec(file) || isPolicy(file) }, Translate: translateFile,
	}
}

var commands = []compat.Command{{
	Name: "run", Short: "Simulate a workload on a cluster", Run: run, Flags: slices.Concat(commonFlags, loadFlags, clusterFlags),
	Example: "loadline blis run --model qwen/qwen3-14b --workload chatbot --rate 10\n" +
		"loadline blis run --model qwen/qwen3-14b --num-instances 4 --workload-spec chat.yaml --routing-policy weighted",
}, {
	Name: "observe", Short: "Send a workload to a real server, and record a TraceV2", Run: observe, Flags: slices.Concat(observeFlags, traceFlags, commonFlags, loadFlags),
	Example: "loadline blis observe --server-url http://localhost:8000 --model qwen/qwen3-14b --workload chatbot --rate 10 --trace-header trace.yaml --trace-data trace.csv",
}, {
	Name: "replay", Short: "Simulate a TraceV2", Run: replay, Flags: slices.Concat(traceFlags, replayFlags, commonFlags, clusterFlags),
	Example: "loadline blis replay --model qwen/qwen3-14b --trace-header trace.yaml --trace-data trace.csv --results-path results.json",
}, {
	Name: "calibrate", Short: "Compare a TraceV2 with its replay", Run: calibrate, Flags: slices.Concat(traceFlags, calibrateFlags, targetFlags),
	Example: "loadline blis calibrate --trace-header trace.yaml --trace-data trace.csv --sim-results results.json --report calibration.json",
}, {
	Name: "convert preset", Short: "Print a preset as a workload spec", Run: convertPreset,
	Example: "loadline blis convert preset --name chatbot --rate 10 --num-requests 100",
	Flags: []compat.Flag{
		value("--name", "chatbot, contentgen, summarization or multidoc."), value("--rate", "Requests a second (1)."),
		value("--num-requests", "How many (100)."), defaultsFlag, logFlag,
	},
}, {
	Name: "convert inference-perf", Short: "Print a spec's inference_perf block as clients", Run: convertInferencePerf,
	Example: "loadline blis convert inference-perf --spec shared-prefix.yaml",
	Flags:   []compat.Flag{value("--spec", "A workload spec with that block."), logFlag},
}, {
	Name: "convert servegen", Short: "Print a folder of ServeGen's data as cohorts", Run: convertServeGen,
	Example: "loadline blis convert servegen --path data/language/m-small",
	Flags: []compat.Flag{
		value("--path", "The folder."), value("--time", "Only one period: midnight, morning or afternoon."),
		value("--window-duration-seconds", "The length of a period (600)."), value("--drain-timeout-seconds", "The pause after it (180)."), logFlag,
	},
}, {
	Name: "compose", Short: "Merge workload specs, keeping each client's rate", Run: compose,
	Example: "loadline blis compose --from chat.yaml --from batch.yaml",
	Flags:   []compat.Flag{{Names: []string{"--from"}, Help: "A workload spec. Repeat it for each.", Many: true}, logFlag},
}}

// translateFile applies a workload spec or a policy file for a native verb.
func translateFile(d *compat.Draft, _ string, node *schema.Node) {
	t, file := newTranslation(d, noFlags(d)), d.Adopt(node)
	if !isSpec(node) {
		t.policy = file
		t.setPolicies()
		t.setFleet()
		t.setSignals()
		ignoreUnread(t.mayNotApply...)
		return
	}
	w := readSpec(d, file)
	usual := d.Scenario.Model
	if !d.Scenario.NamesModels() && w.firstModel() != "" {
		usual = w.firstModel()
		d.Set(file, "model", usual)
	}
	t.completeSpec(w, file)
	if d.Err() == nil {
		w.apply(d.Scenario)
		t.addModels(usual)
		describeAdapters(d.Scenario)
		setObjectives(d.Scenario, w.Goodput)
	}
}
