package scenario

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/modelname"
)

// anyAdapter is the entry of Scenario.Adapters that describes every name which no other entry has.
const anyAdapter = "*"

// An Adapter is one LoRA adapter of a base model, or a population of them.
type Adapter struct {
	Count    int      `yaml:"count" short:"true" default:"1" min:"1" max:"100000" help:"How many adapters. One has the entry's name; several are named NAME-1, NAME-2 and so on, the most popular first."`
	Rank     []int    `yaml:"rank" min:"1" max:"512" help:"Their rank, 16 by default. With a list, the adapters take its ranks in turn."`
	Skew     float64  `yaml:"skew" default:"1" min:"0" max:"10" help:"The exponent of Zipf's law: the n-th adapter gets sessions in proportion to 1/n^skew. With 0 all are equally popular."`
	Model    string   `yaml:"model" path:"maybe" help:"The base model. By default the scenario's."`
	StepCost *float64 `yaml:"step_cost" min:"0" max:"100" help:"The share by which each of them lengthens a step that it takes part in, if you have measured it. It replaces the built-in cost."`
}

// LoRA says how large a pool's adapters are, and how long they take to load.
type LoRA struct {
	BytesPerRank  Bytes     `yaml:"bytes_per_rank" max:"1TB" help:"An adapter's size divided by its rank. By default that of 16-bit weights on every projection of the attention and dense MLP layers."`
	LoadLatency   Duration  `yaml:"load_latency" default:"5ms" max:"1h" help:"The fixed time of copying an adapter into a GPU slot. The whole batch waits for a load."`
	HostBandwidth Bandwidth `yaml:"host_bandwidth" default:"25GB/s" min:"1MB/s" help:"How fast an adapter is copied from CPU memory to a GPU."`
	DiskBandwidth Bandwidth `yaml:"disk_bandwidth" default:"1GB/s" min:"1MB/s" help:"How fast an adapter that is not in CPU memory is read."`
}

const defaultAdapterRank = 16

// vLLMSlotRanks are the values that vLLM takes for max_lora_rank.
var vLLMSlotRanks = []int{1, 8, 16, 32, 64, 128, 256, 320, 512}

// NameOf is the name of the i-th adapter, counted from 0, of the entry that has this key.
func (a *Adapter) NameOf(key string, i int) string {
	if a.Count == 1 {
		return key
	}
	return key + "-" + strconv.Itoa(i+1)
}

// RankOf is the rank of the i-th adapter, counted from 0.
func (a *Adapter) RankOf(i int) int {
	if len(a.Rank) == 0 {
		return defaultAdapterRank
	}
	return a.Rank[i%len(a.Rank)]
}

func (a *Adapter) largestRank() int {
	if len(a.Rank) == 0 {
		return defaultAdapterRank
	}
	return slices.Max(a.Rank[:min(len(a.Rank), a.Count)])
}

// Adapters are a scenario's adapters and populations of adapters, by name.
type Adapters map[string]*Adapter

// Find returns the entry that has an adapter of this name, and the adapter's position in it. The entry is nil if there is none.
func (all Adapters) Find(name string) (entry *Adapter, i int) {
	if a := all[name]; a != nil && a.Count == 1 {
		return a, 0
	}
	if a, i := all.member(name); a != nil {
		return a, i
	}
	return all[anyAdapter], 0
}

// Names reports whether an entry other than * has an adapter of this name.
func (all Adapters) Names(name string) bool {
	entry, _ := all.Find(name)
	return entry != nil && entry != all[anyAdapter]
}

// member looks for a name of the form NAME-7 in the population NAME.
func (all Adapters) member(name string) (population *Adapter, i int) {
	cut := strings.LastIndexByte(name, '-')
	if cut < 0 {
		return nil, 0
	}
	a := all[name[:cut]]
	number, err := strconv.Atoi(name[cut+1:])
	if a == nil || err != nil || number < 1 || number > a.Count || a.NameOf(name[:cut], number-1) != name {
		return nil, 0
	}
	return a, number - 1
}

// Count is how many adapters there are. It is math.MaxInt32 if an entry stands for any name.
func (all Adapters) Count() (count int) {
	if all[anyAdapter] != nil {
		return math.MaxInt32
	}
	for _, a := range all {
		count += a.Count
	}
	return count
}

// List returns the name of every adapter, entry by entry.
func (all Adapters) List() []string {
	var names []string
	for _, key := range sortedNames(all) {
		for i := range all[key].Count {
			if key != anyAdapter {
				names = append(names, all[key].NameOf(key, i))
			}
		}
	}
	return names
}

// SlotRank is the rank for which the engine's GPU slots are made, if it is to serve these adapters.
func (e *Engine) SlotRank(adapters Adapters) int {
	largest := 0
	for _, a := range adapters {
		largest = max(largest, a.largestRank())
	}
	largest = cmp.Or(largest, defaultAdapterRank)
	if e.Kind != SGLang && e.Kind != TRTLLM {
		i, _ := slices.BinarySearch(vLLMSlotRanks, largest)
		largest = vLLMSlotRanks[i]
	}
	return cmp.Or(e.MaxLoRARank, largest)
}

// Slots is the number of adapters that the engine's GPUs hold at once, if it serves any.
func (e *Engine) Slots() int {
	switch e.Kind {
	case SGLang:
		return cmp.Or(e.MaxLoRAs, 8)
	case TRTLLM:
		return cmp.Or(e.MaxLoRAs, 4)
	}
	return cmp.Or(e.MaxLoRAs, 1)
}

// AdaptersOf returns the adapters that a pool serves: those of its model.
func (s *Scenario) AdaptersOf(pool *Pool) Adapters {
	var served Adapters
	for key, a := range s.Adapters {
		if s.servesAdapter(pool, a) {
			if served == nil {
				served = Adapters{}
			}
			served[key] = a
		}
	}
	return served
}

func (s *Scenario) servesAdapter(pool *Pool, a *Adapter) bool {
	if !s.NamesModels() {
		return a.Model == "" || modelname.Same(a.Model, s.Model)
	}
	model, ok := s.ServedAs(a.Model)
	return ok && model == s.ModelOf(pool)
}

// adapterOf returns the entry of the adapter or population that a client names, or nil.
func (s *Scenario) adapterOf(c *Client) *Adapter {
	if c.Adapter == "" {
		return nil
	}
	entry, _ := s.Adapters.Find(c.Adapter)
	return cmp.Or(s.Adapters[c.Adapter], entry)
}

// ModelAskedBy returns the model that a client names, or else its adapter's. It is empty if that is the scenario's.
func (s *Scenario) ModelAskedBy(c *Client) string {
	if a := s.adapterOf(c); a != nil && c.Model == "" {
		return a.Model
	}
	return c.Model
}
