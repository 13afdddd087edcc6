package latency

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency/kernel"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

// An engine's fast path relies on this, and a user's profile may hold any terms.
func TestNoTermsMakeAStepShorterWithMoreContext(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range [][2]string{
		{"llama-3.1-8b", "engine: {version: 0.10.2}"},
		{"gpt-oss-120b", "tp: 2, engine: {speculative: {tokens: 3, method: eagle}}"},
		{"deepseek-v3.2", "gpu: gb200, dp: 16, expert_parallel: true, dual_batch_overlap: true, engine: {kind: sglang, speculative: {tokens: 2, method: mtp}}"},
	} {
		r := resolved(t, c[0], c[1])
		for range 300 {
			p := &profile.Profile{Terms: profile.Priors()}
			for term := range profile.NumTerms {
				p.Terms[term] = term.Clamp(term.Scale(p.Terms[term], math.Exp(2*random.NormFloat64())))
			}
			r.UseProfile(p)
			b := decodes(r, 1+random.IntN(900), 1+random.IntN(5000))
			b.Drafts = b.Decodes * r.Machine.Drafts
			if random.IntN(3) == 0 {
				b.AddPrefill(0, 1+random.IntN(3000), r.Window)
			}
			for last := r.Step.Cost(b); b.DecodeContext < 1e8; {
				b.DecodeContext += 1 + b.DecodeContext/3
				b.DecodeWindowed = min(b.DecodeContext, b.Decodes*r.Window)
				cost := r.Step.Cost(b)
				if cost < last {
					t.Fatalf("%s: %+v takes %v, and with less context %v; terms %v", c[0], *b, cost, last, p.Terms)
				}
				last = cost
			}
		}
	}
}

// onRanks joins the batches of so many ranks, which fill makes.
func onRanks(ranks int, fill func(rank int, b *Batch)) *Batch {
	var joint Batch
	for rank := range ranks {
		var b Batch
		fill(rank, &b)
		joint.Join(&b)
	}
	return &joint
}

func TestRanksWaitForTheBusiest(t *testing.T) {
	r := resolved(t, "deepseek-v3", "gpu: b200, dp: 8, expert_parallel: true, engine: trtllm")
	even := onRanks(8, func(_ int, b *Batch) { b.AddPrefill(0, 1000, 0) })
	lopsided := onRanks(8, func(rank int, b *Batch) {
		for range 8 * max(0, 1-rank) {
			b.AddPrefill(0, 1000, 0)
		}
	})
	if a, b := costMs(r, even), costMs(r, lopsided); b < 1.5*a {
		t.Errorf("8 prompts take %.0f ms on 8 ranks and %.0f ms on one", a, b)
	}
}

func TestFleetOptionsMoveAStepTheRightWay(t *testing.T) {
	const wide = "dp: 32, expert_parallel: true, engine: sglang"
	few := func(r *Replica) *Batch { return decodes(r, 32, 1000) }
	many := func(r *Replica) *Batch { return decodes(r, 32*256, 1000) }
	prompts := func(*Replica) *Batch { return onRanks(32, func(_ int, b *Batch) { b.AddPrefill(0, 8000, 0) }) }
	for _, c := range []struct {
		faster, slower string
		batch          func(*Replica) *Batch
	}{
		{"dual_batch_overlap: true, ", "", prompts},
		{"redundant_experts: 32, ", "", prompts},
		{"gpu_spec: {per_node: 32}, ", "", many},
		{"", "network: 10GB/s, ", many},
		{"", "cuda_graph_tokens: 0, ", few},
	} {
		faster, slower := resolved(t, "deepseek-v3", c.faster+wide), resolved(t, "deepseek-v3", c.slower+wide)
		if a, b := costMs(faster, c.batch(faster)), costMs(slower, c.batch(slower)); a >= b {
			t.Errorf("a step takes %.1f ms with %q, and %.1f with %q", a, c.faster, b, c.slower)
		}
	}
	plain, halved := resolved(t, "deepseek-v3", wide), resolved(t, "deepseek-v3", "dual_batch_overlap: true, "+wide)
	if a, b := costMs(plain, few(plain)), costMs(halved, few(halved)); a != b {
		t.Errorf("a step too small to split takes %.2f ms, and %.2f with dual_batch_overlap", a, b)
	}
	if spared := resolved(t, "deepseek-v3", "redundant_experts: 32, "+wide); spared.KVBlocks >= plain.KVBlocks {
		t.Errorf("spare experts leave %d KV blocks of %d", spared.KVBlocks, plain.KVBlocks)
	}
}

func TestADraftHeadIsPricedInTheStep(t *testing.T) {
	cost := func(method string) (*Replica, float64) {
		r := resolved(t, "deepseek-v3", "gpu: b200, tp: 8, engine: {speculative: {tokens: 3, method: "+method+"}}")
		b := decodes(r, 8, 1000)
		b.Drafts = 24
		return r, costMs(r, b)
	}
	head, withHead := cost("mtp")
	other, verifyOnly := cost("draft")
	if head.DraftCost != 0 || other.DraftCost != 0.05 || withHead < 1.05*verifyOnly || withHead > 1.6*verifyOnly {
		t.Errorf("a step takes %.1f ms with a head and %.1f to verify alone; draft costs %g and %g", withHead, verifyOnly, head.DraftCost, other.DraftCost)
	}
	if !head.Notices.Has("default-acceptance") || other.Acceptance != 0.6 || head.Acceptance == 0.6 {
		t.Errorf("acceptances are %g with a head and %g without; %v", head.Acceptance, other.Acceptance, head.Notices)
	}
	if stated := resolved(t, "deepseek-v3", "gpu: b200, tp: 8, engine: {speculative: {tokens: 3, method: mtp, acceptance: 0.6}}"); stated.Acceptance != 0.6 {
		t.Errorf("a stated acceptance of 0.6 became %g", stated.Acceptance)
	}
}

func TestFamiliesAcceptWhatWasMeasured(t *testing.T) {
	table, err := textfile.OpenTable(shareddata.Path(t, "measurements/fleets/spec_acceptance.csv"), "model")
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	for table.Next() {
		name, drafts := table.Text(table.Require("model")), table.Int(table.Require("spec_tokens"))
		predicted := 0.0
		for family, quality := range draftQualities {
			if strings.HasPrefix(name, family) {
				predicted = 1 + float64(drafts)*quality.acceptance(drafts)
			}
		}
		// Thinking and plain replies differ by up to a fifth, and share one figure.
		if measured := table.Float(table.Require("tokens_per_step")); math.Abs(predicted/measured-1) > 0.13 {
			t.Errorf("%s with %d drafts: %.2f tokens a step, measured %.2f", name, drafts, predicted, measured)
		}
	}
}

func TestTensorRTLLMGathersTokensBetweenNodes(t *testing.T) {
	const layout = "dp: 16, expert_parallel: true, engine: trtllm, "
	for gpu, gathers := range map[string]bool{"h200": true, "gb200": false} {
		plain := resolved(t, "deepseek-v3", layout+"gpu: "+gpu)
		told := resolved(t, "deepseek-v3", layout+"expert_traffic: all_gather, gpu: "+gpu)
		same := costMs(plain, decodes(plain, 512, 1000)) == costMs(told, decodes(told, 512, 1000))
		if noted := plain.Notices.Has("gathers-between-nodes"); same != gathers || noted != gathers {
			t.Errorf("on 16 %s, its steps are those of all_gather: %v, and it says so: %v", gpu, same, noted)
		}
	}
}

func TestStatesThatCrowdOutTheCacheLowerTheBatch(t *testing.T) {
	const pool = "gpu: b200, tp: 4, kv_dtype: fp8, engine: {kind: sglang, enable_prefix_caching: false, " +
		"sglang: {mem_fraction_static: 0.8}, speculative: {tokens: 3, method: mtp}, max_num_seqs: %d}"
	for asked, crowds := range map[int]bool{128: false, 256: true} {
		r := resolved(t, "qwen3.5-397b-a17b-fp8", fmt.Sprintf(pool, asked))
		tokensEach := r.KVBlocks * r.BlockSize / r.MaxSeqs
		if r.Notices.Has(StatesCrowdCacheCode) != crowds || (r.MaxSeqs < asked) != crowds || tokensEach < 8192 {
			t.Errorf("with %d asked for, %d run with %d tokens of KV each; notices %v", asked, r.MaxSeqs, tokensEach, r.Notices)
		}
	}
}

func TestWeightsLeftIn16BitsAreMultipliedIn16Bits(t *testing.T) {
	b200, _ := gpu.Find("b200")
	d := kernel.Device{GPU: &b200, Terms: new(profile.Priors())}
	seconds := func(bytesEach float64, f model.Format) float64 {
		const params, tokens = 1e9, 100_000
		matmul := d.Matmul(params, params*bytesEach, f)
		return matmul.Seconds(tokens)
	}
	narrow, wide, half := seconds(1, model.FP8), seconds(2, model.BF16), seconds(1.5, model.FP8)
	if math.Abs(2*half/(narrow+wide)-1) > 0.001 {
		t.Errorf("weights take %g s in FP8, %g in 16 bits, and %g with half in each", narrow, wide, half)
	}
}

// added is the time that a term adds to a step of 8 decodes, when it goes from 0 to a value.
func added(t *testing.T, name, pool string, term profile.Term, value float64) float64 {
	r := resolved(t, name, pool)
	seconds := func(value float64) float64 {
		terms := profile.Priors()
		terms[term] = value
		step := r.Machine.Work().Timed(&terms)
		return step.Seconds(decodes(r, 8, 100))
	}
	return seconds(value) - seconds(0)
}

func TestTensorParallelismDividesOnlyTheValuesInsideALayer(t *testing.T) {
	const name, one, four = "llama-3.1-8b", "tp: 1", "tp: 4"
	// Each of 32 layers has 4,096 values in its heads and 14,336 in its MLP, of 2 bytes, and an H100 moves 3,350 GB a second.
	want := 8 * 32 * (4096 + 14336) * 2 / 3350e9
	if whole, divided := added(t, name, one, profile.InnerPasses, 1), added(t, name, four, profile.InnerPasses, 1); math.Abs(whole/want-1) > 1e-6 || math.Abs(4*divided/want-1) > 1e-6 {
		t.Errorf("a pass inside the layers takes %g s on one GPU and %g s on four, want %g s and a quarter of it", whole, divided, want)
	}
	if whole, copied := added(t, name, one, profile.ActivationPasses, 1), added(t, name, four, profile.ActivationPasses, 1); math.Abs(copied/whole-1) > 1e-6 {
		t.Errorf("a pass over the hidden state takes %g s on one GPU and %g s on four", whole, copied)
	}
}

func TestNormsOfKeysCostOnlyTheFamiliesThatHaveThem(t *testing.T) {
	for _, c := range []struct {
		name, pool     string
		norms, reduces bool
	}{
		{"llama-3.1-8b", "tp: 2", false, false},
		{"qwen3-8b", "tp: 2", true, false},
		{"minimax-m2.5", "tp: 4", true, true},
		{"minimax-m2.5", "gpu: mi355x, tp: 1", true, false},
	} {
		norms, reduces := added(t, c.name, c.pool, profile.KeyNormUs, 5), added(t, c.name, c.pool, profile.KeyNormReduces, 1)
		if norms > 0 != c.norms || reduces > 0 != c.reduces {
			t.Errorf("%s with %s: norms add %g s, and their all-reduces %g s", c.name, c.pool, norms, reduces)
		}
	}
}

func TestOnlyVLLM11PadsIdleExpertsToATile(t *testing.T) {
	step := func(version string) float64 {
		r := resolved(t, "qwen3-235b-a22b-fp8", "tp: 4, expert_parallel: true, engine: {version: "+version+"}")
		return r.Step.Cost(decodes(r, 8, 1000)).Seconds()
	}
	// ML.ENERGY measured 35 ms, of which 15 are the arithmetic of 32 tiles of 128 rows a layer.
	if padded, later := step("0.11.1"), step("0.15.1"); padded < 0.030 || padded > 0.040 || later > 0.025 {
		t.Errorf("a step takes %.4f s on vLLM 0.11, and %.4f s on 0.15", padded, later)
	}
}
