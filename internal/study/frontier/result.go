package frontier

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
)

// A Result is what frontier --json prints.
type Result struct {
	study.Header
	Model string `json:"model"`
	// Points are grouped by curve. Within one they go from the slowest user to the fastest, and none beats another on both axes.
	Points   []Point    `json:"points"`
	RuledOut []RuledOut `json:"ruled_out,omitempty"`
	// Interrupted says that the study was stopped, so it has the points so far. OutOfTime says that its time budget stopped it.
	Interrupted bool `json:"interrupted,omitempty"`
	OutOfTime   bool `json:"out_of_time,omitempty"`
}

// A Curve is one GPU with one engine.
type Curve struct {
	GPU    string `json:"gpu"`
	Engine string `json:"engine"`
}

// A Point is a simulated fleet, with a fixed number of sessions open. Both of its rates count output tokens.
type Point struct {
	Curve
	// TokensPerSPerGPU counts the GPUs of all pools. TokensPerSPerUser is 1 over the mean TPOT.
	TokensPerSPerGPU  float64 `json:"tokens_per_s_per_gpu"`
	TokensPerSPerUser float64 `json:"tokens_per_s_per_user"`
	MeanTTFTMs        float64 `json:"mean_ttft_ms"`
	Concurrency       int     `json:"concurrency"`

	GPUs   int                      `json:"gpus"`
	Design []design.PoolDescription `json:"design"`

	USDPerHour float64 `json:"usd_per_hour,omitempty"`
	// USDPerMillionOutputTokens puts the whole cost on the output.
	USDPerMillionOutputTokens float64       `json:"usd_per_million_output_tokens,omitempty"`
	JoulesPerOutputToken      float64       `json:"joules_per_output_token,omitempty"`
	Trust                     *result.Trust `json:"trust,omitempty"`

	// Run simulates the point, and Set turns the scenario into it. Each item of Set is written as --set takes it.
	Run    string         `json:"run"`
	Set    []string       `json:"set"`
	Launch *deploy.Launch `json:"launch,omitempty"`

	// notices are those of its run. They are empty in an answer that was read from a file.
	notices notice.List
}

// RuledOut says why a curve has no point.
type RuledOut struct {
	Curve
	Reason string `json:"reason"`
}

// Verdict is Missed if no point meets the objectives.
func (r *Result) Verdict() study.Verdict { return r.VerdictIf(len(r.Points) > 0) }

// Complete implements study.Answer.
func (r *Result) Complete() bool {
	return !slices.ContainsFunc(r.Points, func(p Point) bool { return p.Trust == nil })
}

// Curves returns the points of each curve.
func (r *Result) Curves() (curves [][]Point) {
	for i, p := range r.Points {
		if i == 0 || p.Curve != r.Points[i-1].Curve {
			curves = append(curves, nil)
		}
		curves[len(curves)-1] = append(curves[len(curves)-1], p)
	}
	return curves
}

// attachNotices says once what the runs of the points had to say.
func (r *Result) attachNotices() {
	var tally notice.Tally
	for i, p := range r.Points {
		tally.Add(i, p.notices...)
	}
	title := func(i int) string {
		p := &r.Points[i]
		return fmt.Sprintf("%s with %s, %.0f tok/s/user", p.GPU, p.Engine, p.TokensPerSPerUser)
	}
	r.Attach(study.MergeNotices(&tally, title, len(r.Points))...)
}

func (r *Result) add(c *curve) {
	r.Points = append(r.Points, paretoFrontier(c.points)...)
	if len(c.points) == 0 && c.whyNone != "" {
		r.RuledOut = append(r.RuledOut, RuledOut{c.name(), c.whyNone})
	}
}

// paretoFrontier keeps the points that give more for each GPU than every faster one, from the slowest to the fastest.
func paretoFrontier(points []Point) (kept []Point) {
	const clearGain = 1.01 // A smaller gain is within what another seed would change.
	points = slices.Clone(points)
	slices.SortStableFunc(points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(b.TokensPerSPerUser, a.TokensPerSPerUser), cmp.Compare(b.TokensPerSPerGPU, a.TokensPerSPerGPU))
	})
	for _, p := range points {
		if len(kept) == 0 || p.TokensPerSPerGPU > clearGain*kept[len(kept)-1].TokensPerSPerGPU {
			kept = append(kept, p)
		}
	}
	slices.Reverse(kept)
	return kept
}
