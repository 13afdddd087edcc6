package calibrate

import (
	"context"
	"time"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// Kind names this study.
const Kind = "calibrate"

// A Request asks for a profile of one server, from probes of a real target or else from saved results.
type Request struct {
	// Scenario describes the server.
	Scenario *scenario.Scenario
	// Budget is how long the probes may take.
	Budget time.Duration
	// Results name the saved runs or tables that are read if the target is not real.
	Results []string
	Reading ReadOptions
	Fitting Options
	// ProfileFile, if set, is created for the profile unless the fit is invalid.
	ProfileFile string
}

// Run implements study.Request. The answer is a *Result. Only the probes are saved in env.Out, so that it can be given as results later.
func (q Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	if err := study.CheckOneModel(q.Scenario, "calibrate"); err != nil {
		return nil, err
	}
	if q.ProfileFile != "" {
		if err := atomicfile.Ready(q.ProfileFile); err != nil {
			return nil, err
		}
	}
	data, err := q.gather(ctx, env)
	if err != nil {
		return nil, err
	}
	q.Fitting.env = env
	found, err := Fit(ctx, q.Scenario, data, q.Fitting)
	if err != nil {
		return nil, err
	}
	found.Attach(env.Notices...)
	if q.ProfileFile == "" || found.Verdict() == study.Invalid {
		return found, nil
	}
	return found, found.saveProfile(q.ProfileFile)
}

func (q Request) gather(ctx context.Context, env study.Env) (*Data, error) {
	if env.Target.Real {
		return Probe(ctx, q.Scenario, env, q.Budget)
	}
	return Read(ctx, q.Results, q.Reading)
}

func (r *Result) saveProfile(path string) error {
	text, err := r.Profile.YAML()
	if err != nil {
		return err
	}
	if err := atomicfile.Create(path, atomicfile.Bytes(text)); err != nil {
		return err
	}
	r.File = path
	return nil
}
