package launchline

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strings"
)

// Adapters is a path in Options that is no option of a pool. Its value is the names of the LoRA adapters that
// the engine loads as it starts, one a line.
const Adapters = "adapters"

// AdapterFolder stands in a written line for the folder that holds the adapters, which a scenario does not name.
const AdapterFolder = "/adapters"

// The paths of the engine's limits on adapters.
const (
	SlotsPath     = "engine.max_loras"
	HostSlotsPath = "engine.max_cpu_loras"
	SlotRankPath  = "engine.max_lora_rank"
)

const (
	loraPath        = ".lora"
	loraTargetsPath = ".lora_targets"
)

func (o Options) statesLoRA() bool {
	return cmp.Or(o[SlotsPath], o[HostSlotsPath], o[SlotRankPath], o[Adapters]) != ""
}

// readAdapters takes each adapter as NAME=PATH, as a path alone, or as the JSON object of vLLM or SGLang.
func readAdapters(l *Line, option, value string) error {
	var names []string
	for word := range strings.SplitSeq(value, "\n") {
		name, _, _ := strings.Cut(word, "=")
		if strings.HasPrefix(word, "{") {
			var stated struct {
				VLLM   string `json:"name"`
				SGLang string `json:"lora_name"`
			}
			if json.Unmarshal([]byte(word), &stated) != nil {
				return errNotJSON
			}
			name = cmp.Or(stated.VLLM, stated.SGLang)
		}
		switch {
		case name == "":
			return errors.New("an adapter has no name; write NAME=PATH")
		case strings.Contains(name, Unknown):
			l.warnf(shellVariable, "a shell variable may name more adapters, which were not read")
		default:
			names = append(names, name)
		}
	}
	l.Options[option] = strings.Join(names, "\n")
	return nil
}

func writeAdapters(value string) string {
	names := strings.Split(value, "\n")
	for i, name := range names {
		names[i] = name + "=" + path.Join(AdapterFolder, name)
	}
	return strings.Join(names, "\n")
}

// settleLoRA states the engine's own defaults if LoRA is on, since a scenario would choose others. Otherwise it drops the limits.
func (l *Line) settleLoRA(on bool, slots, rank string) {
	o := l.Options
	delete(o, loraPath)
	if targets := o.take(loraTargetsPath); targets != "" && targets != "all" {
		l.warnf(NotSimulated("--lora-target-modules"), "adapters are simulated on every projection; for fewer, set engine.lora.bytes_per_rank")
	}
	if !on {
		if o.statesLoRA() {
			l.warnf("lora-off", "the flags for LoRA have no effect without --enable-lora")
		}
		for _, path := range []string{SlotsPath, HostSlotsPath, SlotRankPath, Adapters} {
			delete(o, path)
		}
		return
	}
	o[SlotsPath] = cmp.Or(o[SlotsPath], slots)
	if rank != "" {
		o[SlotRankPath] = cmp.Or(o[SlotRankPath], rank)
	}
}
