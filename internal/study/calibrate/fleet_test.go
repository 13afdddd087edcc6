package calibrate

import (
	"fmt"
	"testing"

	"github.com/loadline/loadline/internal/sim/latency/fit"
)

func TestALogOfAWholeFleetIsFitted(t *testing.T) {
	const fleet = "cluster: {replicas: 3, router: round-robin}\n"
	log := writeAs(t, "gateway.jsonl", slowServer(t, fleet+"requests: 400\nrate: 40\ninput: 200..2000\noutput: 20..80", ""))
	found := must(Fit(t.Context(), parse(model+fleet), must(Read(t.Context(), []string{log}, ReadOptions{})), Options{}))
	if *found.Before.TPOT < 5 || *found.After.TPOT > 2 || *found.After.TTFT > 5 || !found.AllNotices().Has("fleet-log") {
		t.Errorf("TPOT went from %.1f%% off to %.1f%%, and TTFT to %.1f%%, with %q", *found.Before.TPOT, *found.After.TPOT, *found.After.TTFT, found.Notes)
	}
}

func TestReplicasAreSaidToBeIgnoredForARunOfOne(t *testing.T) {
	dir := t.TempDir()
	slowServer(t, "requests: 9\nrate: 5\noutput: 5", dir)
	data := must(Read(t.Context(), []string{dir}, ReadOptions{}))
	if found := must(Fit(t.Context(), parse(model+"cluster: {replicas: 3}"), data, Options{})); !found.AllNotices().Has("one-replica") {
		t.Errorf("%q", found.Warnings)
	}
}

func TestSummariesOfAnotherToolAreFitted(t *testing.T) {
	var lines string
	for _, clients := range []int{1, 4, 16, 32} {
		records := slowServer(t, fmt.Sprintf("concurrency: %d\nrequests: 64\ninput: 500\noutput: 50", clients), "")
		mean := func(figure int) (ms float64) {
			for _, r := range records {
				ms += timingOf(&r).ms()[figure] / 64
			}
			return ms
		}
		lines += fmt.Sprintf(`{"request_rate": Infinity, "max_concurrency": %d, "completed": 64, "total_input_tokens": 32000, "total_output_tokens": 3200, `+
			`"mean_ttft_ms": %f, "mean_tpot_ms": %f}`+"\n", clients, mean(fit.TTFT), mean(fit.TPOT))
	}
	found := fitFiles(t, Options{}, write(t, "sglang.jsonl", lines))
	if *found.Before.TPOT < 5 || *found.After.TPOT > 2 || found.FittedRuns != 3 {
		t.Errorf("TPOT went from %.1f%% off to %.1f%%, on %d runs", *found.Before.TPOT, *found.After.TPOT, found.FittedRuns)
	}
}

func TestOneRunThatTheFitCannotMatchIsSaidToBeMissed(t *testing.T) {
	const run = `{"request_rate": Infinity, "max_concurrency": 4, "completed": 16, "total_input_tokens": 8000, "total_output_tokens": 800, "mean_ttft_ms": 60, "mean_tpot_ms": 2}`
	found := fitFiles(t, Options{}, write(t, "vllm.json", run))
	if stated := found.Profile.Expected.Measured.TPOT; !found.AllNotices().Has("fit-useless") || stated < 100 {
		t.Errorf("a TPOT that the GPU cannot reach gives a stated error of %g%%, with %q", stated, found.AllNotices())
	}
}
