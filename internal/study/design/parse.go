package design

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/scenario"
)

// ListsGPUs reports whether a pool's GPU is a list for ParseGPUs, and not one name.
func ListsGPUs(pool *scenario.Pool) bool {
	return strings.EqualFold(pool.GPU, "all") || strings.ContainsAny(pool.GPU, ",=")
}

// ParseGPUs reads a list like h100=2.49,a100, or all. Its errors are about the field that holds the list.
func ParseGPUs(list *string) (gpus []GPU, err error) {
	if strings.EqualFold(*list, "all") {
		for _, name := range gpu.Names() {
			gpus = append(gpus, GPU{Name: name})
		}
		return gpus, nil
	}
	for item := range strings.SplitSeq(*list, ",") {
		name, price, priced := strings.Cut(item, "=")
		found, known := gpu.Find(strings.TrimSpace(name))
		if !known {
			return nil, badinput.Field(list, "%q is not in the catalogue; %s", name, badinput.Suggest(name, gpu.Names()))
		}
		g := GPU{Name: found.Name}
		if priced {
			g.USDPerHour, err = parseDollars(price)
			if err != nil || g.USDPerHour == 0 {
				return nil, badinput.Field(list, "%q is not a price; write dollars an hour for one GPU, like %s=2.49", price, g.Name)
			}
		}
		if slices.ContainsFunc(gpus, func(other GPU) bool { return other.Name == g.Name }) {
			return nil, badinput.Field(list, "%s is listed twice", g.Name)
		}
		gpus = append(gpus, g)
	}
	return gpus, nil
}

// The kinds of search.
const (
	// SimpleSearch tries fleets of identical replicas, in the usual layouts.
	SimpleSearch = "simple"
	// FullSearch also tries wide layouts, separate pools, the model's own speculative head, and routing by prefix.
	FullSearch = "full"
)

// ParseSearch reads the kind of a search, and the list of further GPUs for its prefill pool, which may be empty.
func ParseSearch(kind, prefillList string) (full bool, prefillGPUs []GPU, err error) {
	full = strings.EqualFold(kind, FullSearch)
	switch {
	case !full && !strings.EqualFold(kind, SimpleSearch):
		return false, nil, badinput.At("--search", 0, "", "write simple or full")
	case prefillList == "":
		return full, nil, nil
	case !full:
		return false, nil, badinput.At("--prefill-gpu", 0, "", "only a full search makes a prefill pool; use --search full")
	}
	prefillGPUs, err = parsePrefillGPUs(prefillList)
	return true, prefillGPUs, err
}

func parsePrefillGPUs(list string) ([]GPU, error) {
	gpus, err := ParseGPUs(&list)
	if bad, ok := errors.AsType[*badinput.Error](err); ok {
		return nil, badinput.At("--prefill-gpu", 0, "", "%s", bad.Message)
	}
	return gpus, err
}

func parseDollars(text string) (float64, error) {
	const maxPrice = 1e6
	usd, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64)
	if err == nil && !(usd >= 0 && usd <= maxPrice) {
		err = strconv.ErrRange
	}
	return usd, err
}

var engines = []string{scenario.VLLM, scenario.SGLang, scenario.TRTLLM}

// ParseEngines reads a list like vllm,sglang, or all. An empty list stands for the scenario's own engine.
func ParseEngines(list string) (kinds []string, err error) {
	switch strings.ToLower(list) {
	case "":
		return nil, nil
	case "all":
		return engines, nil
	}
	for item := range strings.SplitSeq(strings.ToLower(list), ",") {
		kind := strings.TrimSpace(item)
		switch {
		case !slices.Contains(engines, kind):
			return nil, badinput.At("--engine", 0, "", "there is no engine %q; %s", kind, badinput.Suggest(kind, engines))
		case slices.Contains(kinds, kind):
			return nil, badinput.At("--engine", 0, "", "%s is listed twice", kind)
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}
