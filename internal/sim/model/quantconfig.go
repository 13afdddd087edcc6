package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
)

// A quantConfig is a quantization_config as the common quantizers write it, or ModelOpt's hf_quant_config.json.
type quantConfig struct {
	Nested *quantConfig `json:"quantization"` // hf_quant_config.json

	Method    string `json:"quant_method"`
	Algorithm string `json:"quant_algo"`     // ModelOpt
	Mistral   string `json:"qformat_weight"` // params.json
	Bits      int    `json:"bits"`           // GPTQ and AWQ
	GroupSize int    `json:"group_size"`
	FourBit   bool   `json:"load_in_4bit"` // bitsandbytes
	EightBit  bool   `json:"load_in_8bit"`
	Block     []int  `json:"weight_block_size"`

	// Groups are compressed-tensors' schemes, and Layers are ModelOpt's for mixed precision.
	Groups map[string]schemeGroup `json:"config_groups"`
	Layers map[string]struct {
		Algorithm string `json:"quant_algo"`
	} `json:"quantized_layers"`
	QuarkGlobal *quarkScheme           `json:"global_quant_config"`
	QuarkLayers map[string]quarkScheme `json:"layer_quant_config"`

	KVScheme    json.RawMessage `json:"kv_cache_scheme"` // a tensorScheme, or a format's name
	KVAlgorithm string          `json:"kv_cache_quant_algo"`

	Ignore         []string `json:"ignore"`
	IgnoredLayers  []string `json:"ignored_layers"`
	NotConverted   []string `json:"modules_to_not_convert"`
	Exclude        []string `json:"exclude"`
	ExcludeModules []string `json:"exclude_modules"`
	Skipped        []string `json:"llm_int8_skip_modules"`
}

type schemeGroup struct {
	Weights     *tensorScheme `json:"weights"`
	Activations *tensorScheme `json:"input_activations"`
	Targets     []string      `json:"targets"`
}

type tensorScheme struct {
	Bits      int    `json:"num_bits"`
	Type      string `json:"type"`
	GroupSize int    `json:"group_size"`
	Block     []int  `json:"block_structure"`
}

type quarkScheme struct {
	Weight struct {
		Dtype string `json:"dtype"`
	} `json:"weight"`
}

func (s *tensorScheme) format() Format {
	float := s.Type == "float"
	switch {
	case s.Bits == 8 && float:
		return FP8
	case s.Bits == 8:
		return INT8
	case s.Bits == 4 && float && s.GroupSize == 32:
		return MXFP4
	case s.Bits == 4 && float:
		return NVFP4
	case s.Bits == 4:
		return INT4
	}
	return ""
}

// namedStorage reads the name of an algorithm or a type. Its format is empty if the name is not known.
func namedStorage(name string) storage {
	name = strings.ToLower(name)
	switch {
	case strings.Contains(name, "nvfp4"):
		return storage{NVFP4, strings.Contains(name, "a16")}
	case strings.Contains(name, "fp4"):
		return storage{MXFP4, strings.Contains(name, "a16")}
	case strings.HasSuffix(name, "awq") && name != "awq", strings.HasPrefix(name, "int4"), strings.HasPrefix(name, "uint4"):
		return storage{INT4, true}
	case strings.Contains(name, "fp8"):
		return storage{format: FP8}
	case strings.HasPrefix(name, "w8a8_sq"), strings.Contains(name, "int8"):
		return storage{format: INT8}
	}
	return storage{}
}

func notUnderstood(scheme string) error {
	return fmt.Errorf("the quantization %q is not understood; use the config of the unquantized model and set weight_dtype", strings.TrimSpace(scheme))
}

// quantization turns the config into rules.
func (c *quantConfig) quantization() (*quantization, error) {
	q := &quantization{rest: c.restStorage()}
	named, err := c.namedModules(q)
	if err != nil {
		return nil, err
	}
	if q.rest.format == "" && len(named) == 0 {
		return nil, notUnderstood(c.Method + " " + c.Algorithm + c.Mistral)
	}
	excluded := slices.Concat(c.Ignore, c.IgnoredLayers, c.NotConverted, c.Exclude, c.ExcludeModules, c.Skipped)
	if len(c.Layers) > 0 && q.rest.format == FP8 {
		// ModelOpt converted part of an FP8 checkpoint, and what it excluded is still FP8.
		excluded = nil
	}
	q.rest.format = cmp.Or(q.rest.format, BF16)
	for _, rule := range slices.Insert(named, 0, namedModules{unquantized, excluded}) {
		modules, err := newModuleSet(rule.patterns...)
		if err != nil {
			return nil, err
		}
		q.rules = append(q.rules, storageRule{modules, rule.storage})
	}
	if len(c.Block) > 0 {
		q.scaleBlock = c.Block[0]
	}
	if c.Bits == 4 {
		q.scaleBlock = max(0, c.GroupSize)
	}
	q.kv, err = c.kvFormat()
	return q, err
}

func (c *quantConfig) restStorage() storage {
	switch {
	case c.QuarkGlobal != nil:
		return namedStorage(c.QuarkGlobal.Weight.Dtype)
	case c.Bits == 4, c.FourBit:
		return storage{INT4, true}
	case c.Bits == 8, c.EightBit:
		return storage{INT8, true}
	}
	return cmp.Or(namedStorage(c.Algorithm), namedStorage(c.Method), namedStorage(c.Mistral))
}

type namedModules struct {
	storage  storage
	patterns []string
}

// namedModules lists the modules that have a scheme of their own. A scheme for all linear layers goes to q.
func (c *quantConfig) namedModules(q *quantization) ([]namedModules, error) {
	var named []namedModules
	add := func(stored storage, pattern string) {
		i := slices.IndexFunc(named, func(n namedModules) bool { return n.storage == stored })
		if i < 0 {
			i = len(named)
			named = append(named, namedModules{storage: stored})
		}
		named[i].patterns = append(named[i].patterns, pattern)
	}
	algorithms := map[string]string{}
	for module, scheme := range c.Layers {
		algorithms[module] = scheme.Algorithm
	}
	for module, scheme := range c.QuarkLayers {
		algorithms[module] = scheme.Weight.Dtype
	}
	for _, module := range slices.Sorted(maps.Keys(algorithms)) {
		stored := namedStorage(algorithms[module])
		if stored.format == "" {
			return nil, notUnderstood(algorithms[module])
		}
		add(stored, module)
	}
	if len(c.Layers) > 0 { // The groups repeat them.
		return named, nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.Groups)) {
		group := c.Groups[name]
		if group.Weights == nil {
			continue
		}
		stored := storage{group.Weights.format(), group.Activations == nil && c.Algorithm == "" || namedStorage(c.Algorithm).weightOnly}
		if stored.format == "" {
			return nil, notUnderstood(fmt.Sprintf("%d-bit %s", group.Weights.Bits, group.Weights.Type))
		}
		if len(group.Weights.Block) > 0 {
			q.scaleBlock = group.Weights.Block[0]
		}
		if len(group.Targets) == 0 || slices.Contains(group.Targets, "Linear") {
			q.rest = stored
		}
		for _, target := range group.Targets {
			add(stored, target)
		}
	}
	return named, nil
}

func (c *quantConfig) kvFormat() (Format, error) {
	name := c.KVAlgorithm
	var scheme tensorScheme
	if json.Unmarshal(c.KVScheme, &scheme) == nil && scheme.Bits > 0 {
		name = cmp.Or(string(scheme.format()), fmt.Sprintf("%d-bit", scheme.Bits))
	} else if name == "" {
		_ = json.Unmarshal(c.KVScheme, &name) // Absent or null, it leaves the name empty.
	}
	switch format := namedStorage(name).format; {
	case name == "", strings.EqualFold(name, "none"):
		return "", nil
	case format == FP8, format == INT8:
		return FP8, nil
	case format == NVFP4:
		return NVFP4, nil
	}
	return "", fmt.Errorf("the KV cache format %q is not understood; remove it from the config and set kv_dtype", name)
}

// readQuantization follows vLLM, which looks at hf_quant_config.json only if config.json says nothing.
// ModelOpt may write the KV format in that file alone.
func (f modelFiles) readQuantization(c *config) (*quantization, error) {
	var inConfig, beside *quantConfig
	if text := get[json.RawMessage](c, "quantization_config", "compression_config"); text != nil {
		if err := decodeJSON(f.source, text, &inConfig); err != nil {
			return nil, err
		}
		inConfig = cmp.Or(inConfig.Nested, inConfig)
	}
	besideName := strings.TrimSuffix(f.source, configFile)
	if besideName == f.source {
		besideName += ": "
	}
	besideName += quantFile
	if f.quantization != nil {
		beside = new(quantConfig)
		if err := decodeJSON(besideName, f.quantization, beside); err != nil {
			return nil, err
		}
		beside = cmp.Or(beside.Nested, beside)
	}
	stated, source := inConfig, f.source
	switch {
	case inConfig == nil:
		stated, source = beside, besideName
	case beside != nil:
		stated.KVAlgorithm = cmp.Or(stated.KVAlgorithm, beside.KVAlgorithm)
	}
	var q *quantization // vLLM serves a float32 checkpoint in 16 bits too, unless told otherwise.
	if stated != nil {
		var err error
		q, err = stated.quantization()
		if err != nil {
			return nil, badinput.At(source, 0, "", "%v", err)
		}
	}
	if c.has("compress_ratios") || c.has("compress_rates") {
		q = deepSeek4Storage(q, get[string](c, "expert_dtype") == "fp4" && (stated == nil || len(stated.Layers) == 0))
	}
	return q, c.err
}

// deepSeek4Storage adds what DeepSeek-V4's code fixes and its quantization_config leaves out.
func deepSeek4Storage(q *quantization, fp4Experts bool) *quantization {
	q = q.storing(unquantized, "compressor")
	q.kv = cmp.Or(q.kv, FP8)
	if fp4Experts {
		return q.storing(storage{format: MXFP4}, "experts")
	}
	return q
}
