package profile

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/result"
)

func TestFormat1StaysReadable(t *testing.T) {
	p, err := Read("testdata/format1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	hopper, amd := p.TermsFor(Traits{"hopper", "8bit"}), p.TermsFor(Traits{"amd", "8bit"})
	if hopper[MatmulEfficiency] != 0.75 || hopper[LayerUs] != 45 || amd[MatmulEfficiency] != 0.5 || amd[LayerUs] != 30 {
		t.Errorf("the terms that it names are %v and %v", hopper, amd)
	}
	if want := BuiltIn().TermsFor(Traits{"amd", "8bit"})[LaunchUs]; amd[LaunchUs] != want {
		t.Errorf("a term that it leaves out is %g, want the built-in %g", amd[LaunchUs], want)
	}
	if hopper[KeyNormUs] != 0 || hopper[KeyNormReduces] != 0 || hopper[ClockShare] != 1 || hopper[InnerPasses] == 0 {
		t.Errorf("only the later parts of layer_us, which it states, should add nothing: %v", hopper)
	}
	if !p.Calibrated || p.Expected.Near.TTFT != 16 || len(p.Measured) != 1 || p.Measured[0].Errors.TPOT != 3 {
		t.Errorf("evidence: %+v", p.Evidence)
	}
}

func TestFormat2StaysReadable(t *testing.T) {
	p, err := Read("testdata/format2.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if got := p.TermsFor(Traits{"gb200", "wide"})[DispatchUs]; got != 30 || !p.Measured[0].Has("drafts") || p.Measured[0].Has("nodes") {
		t.Errorf("dispatch_us is %g, and the evidence %+v", got, p.Measured)
	}
	// The file's near level is narrower than its measured one at the high end, and it has no extrapolated one.
	want := Errors{25, 12, 13, Factors{0.7, 1.6}, Factors{0.85, 1.2}}
	if got := p.ErrorsAt(result.Extrapolated, true); got != want {
		t.Errorf("an extrapolated fleet has %+v, want %+v", got, want)
	}
}

func TestEvidenceIsMatchedInAnyLetterCase(t *testing.T) {
	p, err := Parse("p.yaml", []byte("format: 1\nmeasured: [{kind: MoE+MLA, generation: Hopper, kernels: vLLM, weights: FP8, gpu: H100}]"))
	if want := (Setup{Kind: "moe+mla", Generation: "hopper", Kernels: "vllm", Weights: "fp8", GPU: "H100"}); err != nil || p.Measured[0] != want {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestWritingAndReadingChangesNothing(t *testing.T) {
	text, err := BuiltIn().YAML()
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.HasSuffix(builtInText, text) {
		t.Errorf("the built-in profile is written back as\n%s", text)
	}
}

func TestQuotedNumbersAreNumbers(t *testing.T) {
	p, err := Parse("p.json", []byte(`{"format":"1", "terms": {"layer_us": '30.5'}, "calibrated": "True",
		"server": {"engine": {"version": "0.10", "max_num_seqs": "512.0"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if e := p.Server.Engine; p.Terms[LayerUs] != 30.5 || !p.Calibrated || e.Version != "0.10" || e.MaxSeqs != 512 {
		t.Errorf("got %+v and %+v", p, e)
	}
}

var refused = map[string]string{
	"format: 1\nmeasured: [{kind: dens}]":                          `did you mean "dense"?`,
	"format: 2\nfleet_error_pct: {near: {ttft_range: [1.2, 1.5]}}": "is not a range",
	"format: 1\nterms:\n  step_us:\n":                              "has no value",
	"":                                                             "needs the line format: 2",
	"format: 1\nterms:\n\tstep_us: 1":                              "p.yaml:3: this line is indented with a tab",
	"format: 3\nkernels: {}":                                       "needs a later loadline",
	"format: 1\nrate: 20":                                          "line 2: field rate not found",
	"format: 1\nterms: {layer_uss: 1}":                             `did you mean "layer_us"?`,
	"format: 1\nterms: {layer_us: -1}":                             "out of range",
	"format: 1\nterms: {layer_us: .nan}":                           "out of range",
	"format: 1\nterms: {link_efficiency: 70}":                      "to 1",
	"format: 1\nadjustments: {llama: {step_us: 2}}":                `"llama" is not a trait`,
	"format: 1\nadjustments: {amd: {step_us: 0}}":                  "write a factor",
	"format: 1\nexpected_error_pct: {near: {ttft: .inf}}":          "percentage",
}

func TestBadProfilesAreExplained(t *testing.T) {
	for text, want := range refused {
		if _, err := Parse("p.yaml", []byte(text)); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want bad input with %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range refused {
		f.Add([]byte(text))
	}
	f.Add([]byte("format: 1\nterms: {overlap_loss: 1}\nadjustments: {amd+fp4: {overlap_loss: 3}}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Parse("p.yaml", text)
		if err != nil {
			if !badinput.Is(err) {
				t.Fatal(err)
			}
			return
		}
		for term, v := range p.TermsFor(KnownTraits) {
			if !(v >= 0) || math.IsInf(v, 0) || Specs[term].Share && v > 1 {
				t.Fatalf("%s is %g", Term(term), v)
			}
		}
	})
}
