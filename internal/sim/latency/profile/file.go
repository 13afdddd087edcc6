package profile

import (
	"bytes"
	_ "embed"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/sim/gpu"
)

// Format is the version of the file's layout.
const Format = 2

const (
	largestFile = 1 << 20
	// A value may be this many times its prior, and a factor this far from 1.
	widestRatio = 1e4
)

// KnownTraits lists what an adjustment may depend on.
var KnownTraits = append(gpu.Names(),
	"nvidia", "amd", "ampere", "gddr", "hopper", "blackwell", "ultra", "cdna3", "cdna4", "nvlink", "pcie", "mesh",
	"16bit", "quantized", "8bit", "fp4", "widened", "blocks", "kv8",
	"vllm", "sglang", "trtllm", "early", "vllm11", "middle", "recent",
	"rack", "throughput", "low_latency", "gather", "all_to_all", "nodes", "dp", "ep", "wide", "pools", "prefill", "decode",
)

type file struct {
	Format      int                           `yaml:"format"`
	Terms       map[string]*float64           `yaml:"terms"`
	Adjustments map[string]map[string]float64 `yaml:"adjustments,omitempty"`
	Evidence    `yaml:",inline"`
}

//go:embed builtin.yaml
var builtInText []byte

// BuiltIn is the profile that tools/fit made from public measurements. It must not be changed.
var BuiltIn = sync.OnceValue(func() *Profile {
	p, err := parse("builtin.yaml", builtInText, &Profile{Terms: Priors()})
	if err != nil {
		panic(err)
	}
	return p
})

// Read reads a profile's file.
func Read(path string) (*Profile, error) {
	text, err := textfile.ReadUpTo(path, largestFile)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads a profile. A term that it leaves out is the built-in profile's, with that one's adjustments.
func Parse(source string, text []byte) (*Profile, error) {
	return parse(source, quotedValue.ReplaceAll(text, []byte("$1 $2")), BuiltIn())
}

func parse(source string, text []byte, fallback *Profile) (*Profile, error) {
	f, err := decode(source, text)
	if err != nil {
		return nil, err
	}
	if f.Format == 1 {
		f.leaveOutLaterParts()
	}
	p := &Profile{Terms: fallback.Terms, Evidence: f.Evidence}
	for _, a := range fallback.Adjustments {
		if _, replaced := f.Terms[a.Term.String()]; !replaced {
			p.Adjustments = append(p.Adjustments, a)
		}
	}
	if err := p.setTerms(source, f.Terms); err != nil {
		return nil, err
	}
	for _, when := range slices.Sorted(maps.Keys(f.Adjustments)) {
		if err := p.addAdjustments(source, when, f.Adjustments[when]); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// laterParts lists the terms of format 1 that were the whole of what later terms are a part of, with the values at which those add nothing.
var laterParts = map[Term]map[Term]float64{
	ExpertLayerUs:    {ExpertChoiceGrowth: 0, ExpertDoublingUs: 0},
	ExpertEfficiency: {IdleExpertTokens: 0},
	ActivationPasses: {InnerPasses: 0},
	LayerUs:          {KeyNormUs: 0, KeyNormReduces: 0, ClockShare: 1},
}

// leaveOutLaterParts keeps a file of format 1 from counting them twice.
func (f *file) leaveOutLaterParts() {
	for whole, parts := range laterParts {
		if _, stated := f.Terms[whole.String()]; stated {
			for part, value := range parts {
				f.Terms[part.String()] = new(value)
			}
		}
	}
}

// quotedValue is a number or a boolean in quotes. A field of text takes one without them just as it is written.
var quotedValue = regexp.MustCompile(`(:\s*)["'](?i:([-+]?[\d.]+(?:e[-+]?\d+)?|true|false))["']`)

func decode(source string, text []byte) (*file, error) {
	if err := schema.CheckValueCount(source, text); err != nil {
		return nil, err
	}
	var f file
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(&f) // It goes on past the keys and values that it does not know.
	if f.Format > Format {
		return nil, badinput.At(source, 0, "format", "%d needs a later loadline; this one reads %d", f.Format, Format)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		if _, err := schema.ParseYAML(source, text); err != nil { // which names the usual slips
			return nil, err
		}
		problem := strings.TrimPrefix(err.Error(), "yaml: ")
		if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
			problem, _, _ = strings.Cut(wrong.Errors[0], " in type ")
		}
		return nil, badinput.At(source, 0, "", "not a profile: %s", problem)
	}
	if f.Format < 1 {
		return nil, badinput.At(source, 0, "", "not a profile: it needs the line format: %d", Format)
	}
	return &f, f.check(source)
}

func (p *Profile) setTerms(source string, values map[string]*float64) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		t, err := findTerm(source, "terms", name)
		if err != nil {
			return err
		}
		if values[name] == nil {
			return badinput.At(source, 0, "terms."+name, "has no value; write a number, or remove the line")
		}
		least, most := t.bounds()
		if v := *values[name]; !(v >= least && v <= most) {
			return badinput.At(source, 0, "terms."+name, "%g is out of range; write a number from %g to %g", v, least, most)
		}
		p.Terms[t] = *values[name]
	}
	return nil
}

func (t Term) bounds() (least, most float64) {
	if Specs[t].Share {
		return 1 / widestRatio, 1
	}
	return 0, Specs[t].Prior * widestRatio
}

// Clamp keeps a value of the term within what a file may hold.
func (t Term) Clamp(value float64) float64 {
	least, most := t.bounds()
	return min(max(value, least), most)
}

func (p *Profile) addAdjustments(source, when string, factors map[string]float64) error {
	key := "adjustments." + when
	for trait := range strings.SplitSeq(when, "+") {
		if !slices.Contains(KnownTraits, trait) {
			return badinput.At(source, 0, key, "%q is not a trait; write one of %s", trait, strings.Join(KnownTraits, ", "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(factors)) {
		t, err := findTerm(source, key, name)
		if err != nil {
			return err
		}
		if v := factors[name]; !(v >= 1/widestRatio && v <= widestRatio) {
			return badinput.At(source, 0, key+"."+name, "%g is out of range; write a factor from %g to %g", v, 1/widestRatio, widestRatio)
		}
		p.Adjustments = append(p.Adjustments, Adjustment{when, t, factors[name]})
	}
	return nil
}

func findTerm(source, key, name string) (Term, error) {
	names := make([]string, NumTerms)
	for t := range NumTerms {
		names[t] = t.String()
		if names[t] == name {
			return t, nil
		}
	}
	if nearest, ok := badinput.Nearest(name, names); ok {
		return 0, badinput.At(source, 0, key, "%q is not a term; did you mean %q?", name, nearest)
	}
	return 0, badinput.At(source, 0, key, "%q is not a term; write one of %s", name, strings.Join(names, ", "))
}

// YAML is the profile's file. It has every term, so it reads the same under a later built-in profile.
func (p *Profile) YAML() ([]byte, error) {
	f := file{Format: Format, Terms: map[string]*float64{}, Adjustments: map[string]map[string]float64{}, Evidence: p.Evidence}
	for t := range NumTerms {
		f.Terms[t.String()] = new(round(p.Terms[t]))
	}
	for _, a := range p.Adjustments {
		if f.Adjustments[a.When] == nil {
			f.Adjustments[a.When] = map[string]float64{}
		}
		factor := a.Factor
		if earlier, ok := f.Adjustments[a.When][a.Term.String()]; ok {
			factor *= earlier
		}
		f.Adjustments[a.When][a.Term.String()] = round(factor)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(f), encoder.Close())
	return out.Bytes(), err
}
