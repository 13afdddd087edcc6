package capacity

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/study"
)

// SeedsDisagree is the code of the warning that the seeds' capacities differ by more than wideSpread.
const SeedsDisagree = "seeds-disagree"

const wideSpread = 1.2

// addNotices says what qualifies an answer, given the run that passed at it.
func (f *finder) addNotices(r *Result, pass *study.Trial, noneFailed bool) {
	if noneFailed && !r.Interrupted {
		r.Warnf("no-load-failed", "No load up to %g failed, so the capacity is at least that.", r.Level())
	}
	if lowest, highest := slices.Min(r.BySeed), slices.Max(r.BySeed); highest > wideSpread*lowest+f.Range.Step {
		r.Warnf(SeedsDisagree, "The seeds gave from %g to %g, so this capacity depends on chance, as when a router settles on a slow replica "+
			"or the runs are short. Plan for the lowest, or add --seeds.", lowest, highest)
	}
	r.Short = pass.Short || r.Knob == study.ByRate && pass.Burst()
	if r.Short {
		r.Warnf("short-runs", "The runs were short compared with the time that a session takes, so a slow overload may have passed; run for longer, or leave the length to the search.")
	}
	if failed := study.ErrorShare(pass.Summary); failed > study.ToleratedErrors {
		r.Warnf("load-partly-served", "At this load %.1f%% of requests do not succeed, which the objectives allow; only the rest is served.", 100*failed)
	}
	if f.load.Timed() && r.Knob == study.ByRate {
		r.Notef("trace-speed", "That is the trace's mean rate when it is replayed %v times as fast, think times included.", sigfig.Round(r.Scale, 3))
	}
	if f.load.Users {
		r.Notef("recorded-users", "The load is the number of recorded users at work at once, and each who finishes is replaced. "+
			"A run lasts an hour unless --duration says otherwise; to repeat one, add --wrap --set finish=requests.")
	}
	if len(f.load.Fixed) > 0 {
		r.Notef("fixed-load", "The load of %s stayed as written, since it has no %s.", strings.Join(f.load.Fixed, " and "), r.Knob)
	}
	if f.settlesAutoscaler(pass) {
		r.Notef("autoscaler-settled", "This is the capacity once the autoscaler has settled: each run began with the most replicas that it allows. "+
			"To see how the cluster gets there from a cold start, give this load to 'loadline run'.")
	}
}

func (f *finder) settlesAutoscaler(pass *study.Trial) bool {
	return !f.env.Target.Real && !f.load.Shaped && study.Autoscales(pass.Scenario)
}

// checkLighterLoads warns if an autoscaler removes so many replicas that a load below the capacity fails.
func (f *finder) checkLighterLoads(ctx context.Context, r *Result) error {
	for _, share := range []float64{0.6, 0.3} {
		level := f.Range.snap(share * r.Level())
		if level < f.Range.Min {
			break
		}
		t, err := f.load.Try(ctx, f.env.Target, f.load.At(level), level, f.Length)
		if bug.Is(err) {
			r.Warnf(notice.InternalError, "The run at %g is left out: %v.", level, err)
			continue
		}
		if err != nil {
			return err
		}
		if !t.Copes() {
			r.Warnf("lighter-load-fails", "A lighter load of %g fails, because the autoscaler then keeps too few replicas; lower scaling.target or raise scaling.min.", level)
			break
		}
	}
	return nil
}

// checkTies searches again with a trace's equal timestamps spread out, and warns if that changes the answer.
func (f *finder) checkTies(ctx context.Context, r *Result) error {
	const sameAnswer = 0.05
	spread := *f
	spread.load = f.load.WithTiesSpread()
	found := new(search)
	if err := spread.search(ctx, found, 0, f.Range); err != nil {
		return err
	}
	if found.Pass > 0 && math.Abs(r.Level()/found.Pass-1) > sameAnswer {
		r.Warnf("ties-decide", "Equal timestamps decide this answer: %.0f%% of the trace's sessions start together with another, however slowly it is replayed. "+
			"If its clock was coarse, add --set trace.spread=true, which gives %g a second.", 100*f.load.TiedShare, found.Pass)
	}
	return nil
}
