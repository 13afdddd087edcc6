package launchline

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Placement says where one process of a replica runs. The zero value is a replica on one node, at the engine's usual port.
type Placement struct {
	// Nodes counts the replica's nodes.
	Nodes int
	// Rank is the node's number, and Leader the address of node 0. Both are shell text, so they may be variables.
	Rank, Leader string
	// Hosts lists the nodes for mpirun, which starts TensorRT-LLM. It is shell text too.
	Hosts string
	// Port, if set, is listened to on every interface.
	Port int
	// Metrics makes the engine export Prometheus metrics, which only vLLM does by itself.
	Metrics bool
	// Revision is the branch, tag or commit of the model. It may be empty.
	Revision string
	// ServedName is the name that requests ask for, if it is not the model's.
	ServedName string
	// RemoteCode lets the engine run the Python files that come with the model.
	RemoteCode bool
	// Recurrent says that the model has recurrent layers, whose states vLLM moves between pools in only one memory layout.
	Recurrent bool
	// AllToAll names the kernels that send tokens to their experts: deepep on NVIDIA's GPUs, and mori on AMD's.
	AllToAll string
}

// Leads reports whether the process is on the first node of its replica.
func (p Placement) Leads() bool { return p.Nodes <= 1 || p.Rank == "0" }

// A Command starts one process of a replica.
type Command struct {
	// Setup, if set, writes the configuration file that Launch names.
	Setup, Launch string
	// Unwritten lists the paths of the options that the engine has no flag for.
	Unwritten []string
}

// String is the command as one line of shell.
func (c Command) String() string {
	if c.Setup == "" {
		return c.Launch
	}
	return c.Setup + " && " + c.Launch
}

// Format writes the command for a model and the options of a pool.
func Format(model string, pool Options, at Placement) Command {
	o := maps.Clone(pool)
	d := dialectOf(o.take(kindPath))
	var placing []string
	if at.Nodes > 1 {
		placing = d.spread(o, at)
	}
	d.toEngine(o, at)
	words, file := []string{d.program, Quote(model)}, object{}
	for _, f := range d.flags {
		value, set := o[f.path]
		if !set || f.spell(value) == "" {
			continue
		}
		switch {
		case f.inFile:
			file.set(f.name, f.fileValue(value))
		case f.form == valued:
			words = append(words, "--"+f.name, Quote(f.spell(value)))
		case f.form == many:
			words = append(words, "--"+f.name)
			for word := range strings.SplitSeq(f.spell(value), "\n") {
				words = append(words, Quote(word))
			}
		case f.form == toggle && value == "false":
			words = append(words, "--no-"+f.name)
		case (f.form == disables) == (value == "false"):
			words = append(words, "--"+f.name)
		}
		delete(o, f.path)
	}
	var c Command
	if len(file) > 0 {
		name := "/tmp/" + d.kind + "-" + cmp.Or(pool["role"], "options") + ".yaml"
		c.Setup = "echo " + Quote(file.String()) + " > " + name
		words = append(words, "--"+configFlag, name)
	}
	if at.Revision != "" {
		words = append(words, "--revision", Quote(at.Revision))
	}
	if at.ServedName != "" && at.ServedName != model {
		words = append(words, "--"+d.spelled("served-model-name"), Quote(at.ServedName))
	}
	if at.RemoteCode {
		words = append(words, "--"+d.spelled("trust-remote-code"))
	}
	if at.Port > 0 && (at.Leads() || d != &vllm) {
		words = append(words, "--host", "0.0.0.0", "--port", strconv.Itoa(at.Port))
	}
	if d == &vllm && at.Recurrent && pool["role"] != "" {
		words = append([]string{"env", "VLLM_SSM_CONV_STATE_LAYOUT=DS"}, words...)
	}
	if d == &trtllm { // Its processes are started together, by MPI.
		words = append(placing, words...)
	} else {
		words = append(words, placing...)
	}
	c.Launch = strings.Join(words, " ")
	c.Unwritten = slices.Sorted(maps.Keys(o))
	return c
}

// takeExpertTraffic removes the option that says how data-parallel ranks reach their experts. Both results are false if they have no need to.
func (o Options) takeExpertTraffic() (allToAll, allGather bool) {
	traffic, shared := o.take(trafficPath), o.count("dp", 1) > 1 && o[expertsPath] == "true"
	return shared && traffic != "all_gather", shared && traffic == "all_gather"
}

// spelled writes a flag that all engines have as this one does.
func (d *dialect) spelled(flag string) string {
	if d == &trtllm {
		return strings.ReplaceAll(flag, "-", "_")
	}
	return flag
}

// fileValue is a pool's value as JSON, for a configuration file.
func (f *flag) fileValue(value string) string {
	if f.form == disables {
		return strconv.FormatBool(value == "false")
	}
	return jsonValue(f.spell(value))
}

// jsonValue leaves numbers, booleans and objects as they are, and makes any other text a string.
func jsonValue(text string) string {
	if json.Valid([]byte(text)) {
		return text
	}
	return strconv.Quote(text)
}

// An object is a JSON object that keeps the order of its fields, and is also valid YAML.
type object []field

type field struct {
	name   string
	value  string // It is JSON, unless nested is set.
	nested object
}

// set adds a field by its dotted path.
func (o *object) set(path, value string) {
	name, rest, nested := strings.Cut(path, ".")
	i := slices.IndexFunc(*o, func(f field) bool { return f.name == name })
	if i < 0 {
		i = len(*o)
		*o = append(*o, field{name: name, value: value})
	}
	if nested {
		(*o)[i].nested.set(rest, value)
	}
}

func (o object) String() string {
	var fields []string
	for _, f := range o {
		if f.nested != nil {
			f.value = f.nested.String()
		}
		fields = append(fields, strconv.Quote(f.name)+": "+f.value)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// objectOf makes an object of names and values in turn.
func objectOf(pairs ...string) (o object) {
	for pair := range slices.Chunk(pairs, 2) {
		o.set(pair[0], jsonValue(pair[1]))
	}
	return o
}
