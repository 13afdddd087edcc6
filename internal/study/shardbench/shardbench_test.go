package shardbench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/testkit/memnet"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const chat = "{model: llama-3.1-8b, rate: 10, requests: 90, input: 200, output: 8, turns: 3, think: 100ms, prefix: {tokens: 512}, server: {url: 'server.test:80'}}"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a mock server on a virtual clock.
type rig struct {
	*testing.T
	options runner.BenchOptions
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		listener := memnet.Listen()
		mock := must(runner.NewMock(t.Context(), parse(), runner.MockOptions{Listener: listener}))
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		serving.Go(func() { _ = mock.Serve(ctx) })
		defer serving.Wait()
		defer stop()
		test(&rig{t, runner.BenchOptions{Dial: listener.DialContext}})
	})
}

func parse(settings ...string) *scenario.Scenario {
	s := must(scenario.Parse("chat", []byte(chat)))
	for _, setting := range settings {
		path, value, _ := strings.Cut(setting, "=")
		if err := s.Set(path, value); err != nil {
			panic(err)
		}
	}
	return s
}

// send runs shard i in dirs[i], unless that is empty. Each comes a second after the one before.
func (r *rig) send(dirs []string, settings ...string) {
	var shards sync.WaitGroup
	for i, dir := range dirs {
		if dir == "" {
			continue
		}
		b := must(Create(dir, parse(settings...), len(dirs)))
		shards.Go(func() {
			time.Sleep(time.Duration(i) * time.Second)
			if _, err := b.Send(r.Context(), study.Shard{Index: i, Count: len(dirs)}, r.options); err != nil {
				r.Error(err)
			}
		})
	}
	shards.Wait()
}

func (r *rig) merge(dirs ...string) *Merged { return must(must(Open(dirs[0])).Merge(dirs[1:]...)) }

func startIn(d time.Duration) string {
	return "server.start_at=" + time.Now().Add(d).Format(time.RFC3339Nano)
}

func sessionsOf(dir string) []string {
	return strings.Split(string(must(os.ReadFile(filepath.Join(dir, store.SessionsFile)))), "\n")
}

func TestMergedShardsAreTheUnshardedRun(t *testing.T) {
	withRig(t, func(r *rig) {
		dir, alone := r.TempDir(), r.options
		r.send([]string{dir, dir, dir})
		merged := r.merge(dir)
		for range 2 {
			if err := merged.Save(r.Context(), dir); err != nil {
				r.Fatal(err)
			}
		}
		alone.Out = r.TempDir()
		want, got := must(runner.Bench(r.Context(), parse(), alone)), merged.Summary
		if got.Requests != want.Requests || got.Tokens != want.Tokens || got.Tokens.Cached == 0 || got.ITL.Count != want.ITL.Count ||
			*got.Server.Input != *want.Server.Input || len(got.Invalid) > 0 || len(got.Series) != len(want.Series) {
			r.Errorf("merged: %+v\nalone: %+v", got, want)
		}
		if !slices.Equal(sessionsOf(dir), sessionsOf(alone.Out)) {
			r.Error("the merged sessions are not those of one process")
		}

		savedOptions := must(store.Open(dir))
		var ends []time.Duration
		var recounted result.Summary
		must(savedOptions.RecountWatching(savedOptions.Scenario, func(record *result.Record) { ends = append(ends, record.Done) })).Report(&recounted)
		if !reflect.DeepEqual(recounted.Figures, savedOptions.Summary.Figures) || len(ends) != 90 || !slices.IsSorted(ends) {
			r.Errorf("the records give %+v\nand the histograms %+v", recounted.Figures, savedOptions.Summary.Figures)
		}
	})
}

func TestAnObjectiveOnTheWholeRunIsJudgedOnAllShards(t *testing.T) {
	withRig(t, func(r *rig) {
		dir := r.TempDir()
		r.send([]string{dir, dir}, "server.endpoint=embeddings", "server.batch_size=8", "turns=1", "think=0s", "slo=texts>60/s")
		got := r.merge(dir).Summary
		want := 8 * float64(got.Requests.OK) / got.DurationS
		if slo := got.SLOs[0]; slo.Value == nil || *slo.Value != want || !slo.Met || notice.Of(got).Has("objective-has-no-samples") {
			r.Errorf("got %+v with %q, want %g texts a second", slo, got.Warnings, want)
		}
	})
}

func TestWhatMakesAMergeInvalid(t *testing.T) {
	withRig(t, func(r *rig) {
		says := func(m *Merged, phrase, statuses string) {
			r.Helper()
			var got []string
			for _, shard := range m.Summary.Server.Shards {
				got = append(got, shard.Status)
			}
			if invalid := strings.Join(m.Summary.Invalid, "\n"); !strings.Contains(invalid, phrase) || (phrase == "") != (invalid == "") || fmt.Sprint(got) != statuses {
				r.Errorf("the shards are %v, and invalid is %q; want %s and %q", got, invalid, statuses, phrase)
			}
		}
		a, b := r.TempDir(), r.TempDir()
		r.send([]string{a, b}, startIn(time.Minute))
		says(r.merge(a, b), "", "[done done]")
		says(r.merge(a), "Shard 1/2: No results were found", "[done missing]")
		if early, whole := r.merge(a).Save(r.Context(), a), r.merge(a, b).Save(r.Context(), a); early != nil || whole != nil || must(store.Open(a)).Summary.Requests.OK != 90 {
			r.Errorf("a whole merge did not replace an early one: %v, %v", early, whole)
		}
		if err := r.merge(a).Save(r.Context(), a); !badinput.Is(err) {
			r.Errorf("a merge of one shard replaced that of both: %v", err)
		}

		killed := must(Open(b)).ShardDir(1)
		_ = os.Remove(filepath.Join(killed, store.SummaryFile))
		for _, name := range []string{store.RecordsFile, store.SessionsFile} {
			text := must(os.ReadFile(filepath.Join(killed, name)))
			_ = os.Truncate(filepath.Join(killed, name), int64(bytes.IndexByte(text[len(text)/2:], '\n')+len(text)/2+20))
		}
		merged, into := r.merge(a, b), r.TempDir()
		says(merged, "Shard 1/2: It was killed", "[done unfinished]")
		if err := merged.Save(r.Context(), into); err != nil || must(must(store.Open(into)).Recount(parse())).Totals(nil).Figures().Requests != merged.Summary.Requests {
			r.Errorf("a killed shard's records were not kept: %v", err)
		}

		late := r.TempDir()
		r.send([]string{late, late}, startIn(700*time.Millisecond))
		says(r.merge(late), "Shard 1/2: The run began", "[done done]")

		idle := r.TempDir()
		r.send([]string{idle, idle}, "requests=1")
		says(r.merge(idle), "", "[done done]")

		if _, err := must(Open(a)).Merge(late); !badinput.Is(err) || !strings.Contains(err.Error(), "another study") {
			r.Errorf("two benchmarks were merged: %v", err)
		}
		if _, err := must(Open(a)).Merge(a); !badinput.Is(err) {
			r.Errorf("a shard was counted twice: %v", err)
		}
		if _, err := must(Open(a)).Send(r.Context(), study.Shard{Count: 2}, r.options); !badinput.Is(err) {
			r.Errorf("a shard was sent twice: %v", err)
		}
	})
}

func TestAShardSendsNothingUntilAllAreReady(t *testing.T) {
	withRig(t, func(r *rig) {
		b := must(Create(r.TempDir(), parse(), 2))
		_, err := b.Send(r.Context(), study.Shard{Count: 2}, r.options)
		if err == nil || !strings.Contains(err.Error(), "shard 1/2 was not ready") || b.Begun() || b.StartError() == nil {
			r.Fatalf("a lone shard: %v", err)
		}
		r.send([]string{b.Dir, b.Dir})
		if s := r.merge(b.Dir).Summary; s.Requests.OK != 90 || len(s.Invalid) > 0 {
			r.Errorf("the second attempt: %+v", s)
		}
	})
}

func TestLikeNoticesAreSaidOnce(t *testing.T) {
	warning := func(code, text string) notice.Notice {
		return notice.Notice{Code: code, Level: notice.Warning, Text: text}
	}
	var tally notice.Tally
	tally.Add(0, warning("usage", "No usage."), warning("late", "3 were 20ms late."))
	tally.Add(1, warning("usage", "No usage."))
	tally.Add(2, warning("usage", "No usage."), warning("late", "14 were 1.5s late."), warning("odd", "Odd."))
	want := []string{"Each shard: No usage.", "Shard 0/3 (and likewise 2/3): 3 were 20ms late.", "Shard 2/3: Odd."}
	if got := byShard(&tally, 3).Texts(notice.Warning); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// The sample is what the first release wrote, and is never edited.
func TestStoredShardsStillMerge(t *testing.T) {
	merged := must(must(Open("testdata/format1")).Merge())
	if s := merged.Summary; s.Requests.OK != 4 || len(s.Invalid) > 0 || s.Server.Shards[1].Host != "n2" {
		t.Errorf("got %+v", s)
	}
	if err := merged.Save(t.Context(), t.TempDir()); err != nil {
		t.Error(err)
	}
}
