package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
)

// progress keeps the cheapest fleet that each search has seen pass, so that there is an answer whenever the plan is stopped.
type progress struct {
	mu     sync.Mutex
	report func(study.Progress)
	// found is indexed by job. done counts the jobs that this process has finished.
	found []searchResult
	done  int
	// doing is what a search last said of itself.
	doing string
}

// target is the plan's, and keeps the progress moving during a long run.
func (gs *gpuSearch) target() study.Target {
	return gs.plan.target.With(func(options *runner.Options) {
		options.OnProgress = func(runner.Progress) { gs.plan.tell("", nil) }
	})
}

// reportf says what the search is about to do.
func (gs *gpuSearch) reportf(format string, args ...any) {
	gs.plan.tell(gs.title+": "+fmt.Sprintf(format, args...), nil)
}

// offer takes a fleet that has passed on at least one seed.
func (p *Plan) offer(gs *gpuSearch, found *searchResult) {
	p.progress.mu.Lock()
	known := &p.progress.found[gs.job]
	if known.Fleet != nil && known.Fleet.USDPerHour < found.Fleet.USDPerHour {
		p.progress.mu.Unlock()
		return
	}
	*known = *found
	all := slices.Clone(p.progress.found)
	p.progress.mu.Unlock()
	p.tell("", p.report(gs.load, all, nil, true))
}

func (p *Plan) finishJob() {
	p.progress.mu.Lock()
	defer p.progress.mu.Unlock()
	p.progress.done++
}

// tell reports the best fleet so far, and what is being done. An empty text repeats the last one.
func (p *Plan) tell(doing string, soFar study.Answer) {
	state := &p.progress
	state.mu.Lock()
	defer state.mu.Unlock()
	if doing != "" {
		state.doing = doing
	}
	text := "no fleet has passed yet"
	if ranking := rank(state.found); len(ranking) > 0 {
		f := state.found[ranking[0]].Fleet
		text = fmt.Sprintf("best so far %d × %s, $%.2f an hour", f.GPUs, cmp.Or(f.GPU, "GPU"), f.USDPerHour)
	}
	if total := len(p.searches); total > 1 && state.done < total {
		text += fmt.Sprintf("; %d of %d searches done", state.done, total)
	}
	state.report(study.Progress{Text: text + "; " + state.doing, Logged: true, SoFar: soFar})
}
