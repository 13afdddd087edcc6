package sweep

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// recording stands in for a server. It simulates each scenario, and notes its key and routing header.
func recording(sent *[]string) study.Target {
	return study.Target{Real: true, Run: func(ctx context.Context, s *scenario.Scenario, _ runner.Options) (*result.Summary, error) {
		*sent = append(*sent, s.Server.APIKey+s.Server.Headers["X-Route"])
		return runner.Run(ctx, s, runner.Options{})
	}}
}

func sweepInto(t *testing.T, dir string, target study.Target, yaml, vary string) (*Result, error) {
	answer, err := Request{Scenario: studytest.Parse(t, yaml), Options: Options{Vary: []string{vary}, Seeds: 1}}.Run(t.Context(), study.Env{Target: target, Out: dir})
	r, _ := answer.(*Result)
	return r, err
}

func checkNotSaved(t *testing.T, dir, secret string) {
	t.Helper()
	studytest.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(os.DirFS(dir), path)
		if strings.Contains(string(text), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}

func TestEverySecretIsSentAndNoneIsSaved(t *testing.T) {
	for _, vary := range []string{
		"server.headers.X-Route=hush1,hush2",
		"server.headers={X-Route: hush1},{X-Route: hush2}",
		"server.api_key=hush1,hush2",
		"server={api_key: hush1},{api_key: hush2}",
		"rate+server.api_key=2+hush1,2+hush2",
	} {
		var sent []string
		dir := t.TempDir()
		_, err := sweepInto(t, dir, recording(&sent), fixed, vary)
		studytest.Must(t, err)
		if !slices.Equal(sent, []string{"hush1", "hush2"}) {
			t.Errorf("%s: sent %q", vary, sent)
		}
		checkNotSaved(t, dir, "hush")

		_, sameErr := sweepInto(t, dir, recording(&sent), fixed, vary)
		_, otherErr := sweepInto(t, dir, recording(&sent), fixed, strings.ReplaceAll(vary, "hush2", "hush3"))
		if sameErr != nil || len(sent) != 2 || !badinput.Is(otherErr) {
			t.Errorf("%s: resuming gave %v after %d runs, and with another secret %v", vary, sameErr, len(sent), otherErr)
		}
		if _, err := sweepInto(t, "", recording(&sent), fixed, strings.ReplaceAll(vary, "hush2", "hush1")); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: a value that is listed twice gave %v", vary, err)
		}
	}
}

func TestTheKeysInALaunchLineAreHidden(t *testing.T) {
	const serve = "vllm serve llama-3.1-8b"
	dir := t.TempDir()
	r, err := sweepInto(t, dir, study.Simulator, "{requests: 20, rate: 1}", "vllm-command="+
		serve+" --api-key hush1 hush2 --max-num-seqs 4,HF_TOKEN=hush3 "+serve+" --hf-token=hush4 --api-key 'hush 5' --max-num-batched-tokens 512")
	studytest.Must(t, err)
	checkNotSaved(t, dir, "hush")
	want := []study.Label{
		serve + " --api-key hidden-1 --max-num-seqs 4",
		"HF_TOKEN=hidden-2 " + serve + " --hf-token=hidden-2 --api-key hidden-2 --max-num-batched-tokens 512",
	}
	for i, p := range r.Points {
		if p.Values["vllm-command"] != want[i] || p.Summary == nil {
			t.Errorf("got %q: %s", p.Values, p.Error)
		}
	}
}

func TestAFlagIsVariedUnderEitherOfItsNames(t *testing.T) {
	for _, name := range []string{"server-command", "vllm-command"} {
		r, err := sweepInto(t, t.TempDir(), study.Simulator, "{requests: 5, rate: 1}", name+"=vllm serve llama-3.1-8b,vllm serve qwen3-8b")
		studytest.Must(t, err)
		if r.Done != 2 || r.Failed != 0 {
			t.Errorf("%s: %d points were done and %d failed", name, r.Done, r.Failed)
		}
	}
}

func TestABugCostsOnlyItsOwnPoint(t *testing.T) {
	broken := study.Target{Run: func(ctx context.Context, s *scenario.Scenario, options runner.Options) (*result.Summary, error) {
		if s.Clients["default"].Rate == 2 {
			return nil, &bug.Error{Cause: "a broken invariant"}
		}
		return runner.Run(ctx, s, options)
	}}
	r, err := sweepInto(t, "", broken, fixed, "rate=2,1,3")
	studytest.Must(t, err)
	if r.Failed != 1 || r.Baseline != 1 || r.Points[2].Summary == nil || !r.AllNotices().Has(notice.InternalError) {
		t.Errorf("got %+v", r)
	}
	if _, err := sweepInto(t, "", broken, fixed, "replicas=1,2"); err == nil || badinput.Is(err) {
		t.Errorf("every point met the bug, and the error is %v", err)
	}
}

func TestAPointThatDoesNotSendItsLoadIsNotSound(t *testing.T) {
	yaml := strings.Replace(fixed, "rate: 2", "concurrency: 1, arrival: {process: constant, when_full: pause}", 1)
	r, err := sweepInto(t, "", study.Simulator, yaml, "rate=5,50")
	studytest.Must(t, err)
	if !r.Points[0].Sound(1) || r.Points[1].Sound(1) {
		t.Errorf("got %+v", r.Points)
	}
}

func TestTheFrontierNeverTradesAMetricAgainstItself(t *testing.T) {
	for _, vary := range [][]string{{"replicas=1,2"}, {"rate=2,8"}, {"replicas=1,2", "rate=2,8"}} {
		w := start(t, study.Simulator, "{model: llama-3.1-8b, requests: 50, rate: 2, output: 4}", Options{Vary: vary, Seeds: 1})
		for _, focus := range []string{metric.Cost, metric.TokenCost, metric.Throughput, "ttft.p90"} {
			if r, _ := finish(t, w, View{Focus: focus}); len(r.Front) != 2 || r.Front[0] == r.Front[1] || !slices.Contains(r.Front, focus) {
				t.Errorf("%s by %s: the frontier is of %q", vary, focus, r.Front)
			}
		}
	}
}
