// Package launchline translates between the options of a pool and the command that starts
// vLLM, SGLang or TensorRT-LLM. Each engine has one table of flags, which serves both directions.
package launchline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/schema"
)

// Options holds the values of a pool's options by their paths, such as engine.max_num_seqs.
type Options map[string]string

// OptionsOf lists the values of a section, such as a pool, that differ from those of its defaults.
func OptionsOf(section, defaults any) Options {
	options, usual := Options{}, schema.Values(defaults, nil)
	for _, value := range schema.Values(section, nil) {
		if !slices.Contains(usual, value) {
			options[value.Path] = value.Value
		}
	}
	return options
}

// HostCache is a path in Options that is no option of a pool. Its value is the
// bytes of CPU memory in which one replica keeps KV, which a scenario describes as a tier.
const HostCache = "host_cache"

// The paths that more than one engine computes with.
const (
	kindPath        = "engine.kind"
	versionPath     = "engine.version"
	seqsPath        = "engine.max_num_seqs"
	budgetPath      = "engine.max_num_batched_tokens"
	blocksPath      = "engine.kv_blocks"
	blockSizePath   = "engine.block_size"
	draftTokensPath = "engine.speculative.tokens"
	draftMethodPath = "engine.speculative.method"
	draftCostPath   = "engine.speculative.draft_cost"
	chunkedPath     = "engine.enable_chunked_prefill"
	trafficPath     = "expert_traffic"
	graphPath       = "cuda_graph_tokens"
	kernelsPath     = "expert_kernels"
	expertsPath     = "expert_parallel"
)

// DraftModel stands in a written line for a draft model, which a scenario does not name.
const DraftModel = "DRAFT_MODEL"

// count returns an option that is a whole number, or the fallback if it is absent or not a number.
func (o Options) count(path string, fallback int) int {
	n, err := strconv.Atoi(o[path])
	if err != nil || n < 1 {
		return fallback
	}
	return n
}

func (o Options) setCount(path string, n int) { o[path] = strconv.Itoa(n) }

// take removes an option, and returns its value.
func (o Options) take(path string) string {
	value := o[path]
	delete(o, path)
	return value
}

// scale multiplies an option, if it is a number, by times/per.
func (o Options) scale(path string, times, per float64) {
	if value, err := strconv.ParseFloat(o[path], 64); err == nil && value > 0 {
		o[path] = strconv.FormatInt(max(1, int64(value*times/per)), 10)
	}
}

// GPUs counts the GPUs of a replica.
func (o Options) GPUs() int { return o.count("tp", 1) * o.count("dp", 1) * o.count("pp", 1) }

// A dialect is how one engine is told what to do.
type dialect struct {
	kind string // It is the value of engine.kind.
	// program starts the engine, and is followed by the model.
	program string
	flags   []flag
	// kernels is how the flag for the experts' kernels is written.
	kernels string
	// harmless lists the flags that do not change how fast tokens come. One that ends in * stands for all that begin so.
	harmless []string
	// toEngine rewrites a pool's options as the flags count them, and fromEngine is its inverse.
	// Between them, a path that begins with a dot belongs to the dialect alone.
	toEngine   func(Options, Placement)
	fromEngine func(*Line) error
	// spread returns the words that place a process on its node, quoted for a shell.
	spread func(Options, Placement) []string
}

var dialects = []*dialect{&vllm, &sglang, &trtllm}

func dialectOf(kind string) *dialect {
	return dialects[max(0, slices.IndexFunc(dialects, func(d *dialect) bool { return d.kind == kind }))]
}

// A form is how a flag gives its value.
type form int

const (
	valued   form = iota // --flag VALUE
	toggle               // --flag or --no-flag
	enables              // --flag alone means true
	disables             // --flag alone means false
	many                 // --flag VALUE VALUE ..., which are one a line in Options
)

// A flag sets the option at path.
type flag struct {
	// name is written, and aliases are also read. Dashes and underscores are read alike.
	name    string
	aliases []string
	path    string
	form    form
	// inFile marks a key of the engine's own configuration file, which has no flag.
	inFile bool
	// values translates the engine's words, if they are not the pool's.
	values spellings
	// read and write replace the plain copying of the value. write returns "" for a value that the flag cannot express.
	read  func(l *Line, path, value string) error
	write func(value string) string
}

func dashed(name string) string { return strings.ReplaceAll(name, "_", "-") }

func (d *dialect) find(name string) *flag {
	for i, f := range d.flags {
		if dashed(f.name) == name || slices.ContainsFunc(f.aliases, func(alias string) bool { return dashed(alias) == name }) {
			return &d.flags[i]
		}
	}
	return nil
}

func (d *dialect) isHarmless(name string) bool {
	return slices.ContainsFunc(d.harmless, func(pattern string) bool {
		beginning, open := strings.CutSuffix(dashed(pattern), "*")
		return name == beginning || open && strings.HasPrefix(name, beginning)
	})
}

func (f *flag) apply(l *Line, value string) error {
	switch {
	case f.read != nil:
		return f.read(l, f.path, value)
	case f.values != nil:
		return f.values.read(l, f.path, value)
	case f.form == disables:
		value = strconv.FormatBool(value != "true")
	}
	l.Options[f.path] = value
	return nil
}

// spell returns the engine's word for a pool's value, or "" if it has none.
func (f *flag) spell(value string) string {
	switch {
	case f.write != nil:
		return f.write(value)
	case f.values != nil:
		return f.values.write(value)
	}
	return value
}

// spellings pairs an engine's words with a pool's. An empty word of ours leaves the option at its default.
type spellings []struct{ theirs, ours string }

func (s spellings) read(l *Line, path, value string) error {
	var known []string
	for _, pair := range s {
		if !strings.EqualFold(pair.theirs, value) {
			known = append(known, pair.theirs)
			continue
		}
		if pair.ours != "" {
			l.Options[path] = pair.ours
		}
		return nil
	}
	return fmt.Errorf("%q is not one of %s; leave the flag out and set the pool's %s", value, strings.Join(known, ", "), strings.TrimPrefix(path, "."))
}

func (s spellings) write(value string) string {
	for _, pair := range s {
		if pair.ours == value {
			return pair.theirs
		}
	}
	return ""
}

// The words that vLLM and SGLang share.
var (
	dtypes = spellings{{"auto", ""}, {"half", ""}, {"float16", ""}, {"bfloat16", ""}, {"float32", "fp32"}, {"float", "fp32"}}

	quantizations = spellings{
		{"fp8", "fp8"}, {"modelopt_fp8", "fp8"}, {"fbgemm_fp8", "fp8"}, {"w8a8_fp8", "fp8"},
		{"fp8_per_tensor", "fp8"}, {"fp8_per_block", "fp8"}, {"mxfp8", "fp8"},
		{"modelopt_fp4", "nvfp4"}, {"mxfp4", "mxfp4"},
		{"awq", "int4"}, {"awq_marlin", "int4"}, {"gptq", "int4"}, {"gptq_marlin", "int4"}, {"moe_wna16", "int4"},
		{modelOpt, ""}, {"compressed-tensors", ""}, {"None", ""},
	}
)

// modelOpt names a loader, and not a format: its checkpoints are FP8, NVFP4 or a mix.
const modelOpt = "modelopt"

// quantizationFlag returns the --quantization flag of an engine that takes these words.
func quantizationFlag(words spellings, aliases ...string) flag {
	read := func(l *Line, path, value string) error {
		if strings.EqualFold(value, modelOpt) {
			l.warnf("format-unstated", "--quantization %s leaves the format to the checkpoint; if the simulated model is not the quantized one, set weight_dtype", modelOpt)
		}
		return words.read(l, path, value)
	}
	return flag{name: "quantization", aliases: aliases, path: "weight_dtype", values: words, read: read}
}

// revisionFlag only warns. Following it would fetch the config of every pinned model, though its shape seldom differs.
var revisionFlag = flag{name: "revision", aliases: []string{"hf-revision"}, read: func(l *Line, _, _ string) error {
	l.warnf(NotSimulated("--revision"), "--revision is not followed; if that revision of the model has another shape or format, set model_revision")
	return nil
}}

// kernelsFlag returns the flag that chooses the experts' kernels. It is never written, since
// which kernels of a kind will start depends on the checkpoint and on the engine's release.
func kernelsFlag(name string) flag {
	read := func(l *Line, path, value string) error {
		has := func(word string) bool { return strings.Contains(strings.ToLower(value), word) }
		switch {
		case has("trtllm"):
			l.Options[path] = "low_latency"
		case slices.ContainsFunc([]string{"deep_gemm", "deepgemm", "cutlass", "cutedsl", "wideep"}, has):
			l.Options[path] = "throughput"
		case !has("auto"):
			l.warnf(NotSimulated(name), "the experts' kernels that %s chooses are not simulated", name)
		}
		return nil
	}
	return flag{name: strings.TrimPrefix(name, "--"), path: kernelsPath, read: read, write: func(string) string { return "" }}
}

// KernelsFlag names the flag, or the key, with which an engine chooses the experts' kernels.
func KernelsFlag(engine string) string { return dialectOf(engine).kernels }

func readModel(l *Line, _, value string) error {
	l.Model = value
	return nil
}

// setDraft records speculation. No launch line says how well its drafts do.
func (l *Line) setDraft(flagName, method, tokens string) {
	if tokens != "" {
		l.Options[draftTokensPath] = tokens
	}
	if method != "" {
		l.Options[draftMethodPath] = method
	}
	if method == "ngram" {
		l.Options[draftCostPath] = "0"
	}
	if l.Options[draftMethodPath] != "mtp" {
		l.warnf("acceptance-assumed", "%s does not say how many drafts are accepted, so engine.speculative.acceptance is taken for it", flagName)
	}
}

// takeDraft removes the options of speculation, and returns them. tokens is empty if it is off.
func (o Options) takeDraft() (method, tokens string) {
	return cmp.Or(o.take(draftMethodPath), "draft"), o.take(draftTokensPath)
}
