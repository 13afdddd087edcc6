package sweep

import (
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/result"
)

// MaxHeld is the most points that a Result holds.
const MaxHeld = 1000

// A Result is what sweep --json prints.
type Result struct {
	study.Header
	Mode  string   `json:"mode"` // run or bench
	Model string   `json:"model,omitempty"`
	Axes  []string `json:"axes"` // the keys of each point's values, in the order given
	Seeds int      `json:"seeds"`
	// Total counts the points of the grid, and Done those that have every seed's result.
	Total int `json:"total"`
	Done  int `json:"done"`
	// Failed counts the points that could not be run, and Met those that met every objective on every seed.
	Failed int `json:"failed,omitempty"`
	Met    int `json:"met"`

	// Metrics are those that any point has, in the order in which to show them.
	Metrics []Metric `json:"metrics"`
	// Focus is the metric by which points are ranked, and Best the index of the first.
	Focus string `json:"focus"`
	Best  *int   `json:"best,omitempty"`
	// Launch starts the cluster of the best point. It is absent for a real server, or if no model is named.
	Launch *deploy.Launch `json:"launch,omitempty"`
	// Baseline is the index of the point that the others are set against.
	Baseline int `json:"baseline"`
	// Front names the two metrics that the Pareto front trades off. It is absent if nothing is traded.
	Front []string `json:"front,omitempty"`

	Trust *result.Trust `json:"trust,omitempty"`

	// Points holds them all, up to MaxHeld. Of a larger sweep it holds the baseline,
	// the best and the front, while the JSON and the CSV still have every one.
	Points []Point `json:"points"`

	// source reads every point from the sweep's stored results. It is nil in a Result that was read from a file.
	source *comparison
}

// EachPoint visits every finished point in order, including those that Points does not hold.
func (r *Result) EachPoint(visit func(*Point) error) error {
	if r.source != nil {
		return inOrder(r.Total, r.source.point, visit)
	}
	return inOrder(len(r.Points), func(i int) (*Point, error) { return &r.Points[i], nil }, visit)
}

// Complete implements study.Answer.
func (r *Result) Complete() bool {
	holds := func(index int) bool {
		return slices.ContainsFunc(r.Points, func(p Point) bool { return p.Index == index })
	}
	return holds(r.Baseline) && (r.Best == nil || holds(*r.Best)) && (r.Front == nil || len(r.Front) == 2)
}

// A Metric is a figure that is compared across points.
type Metric struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Unit  string `json:"unit,omitempty"` // ms, share, /s or $
	// More says that higher is better.
	More bool `json:"more_is_better,omitempty"`
}

// A Point is one combination of values.
type Point struct {
	Index  int                    `json:"index"`
	Values map[string]study.Label `json:"values"`
	// Error says why it could not be run. It then has no figures.
	Error string `json:"error,omitempty"`

	// Metrics are means over the seeds. Change is each over the baseline's, less 1, paired by seed.
	Metrics map[string]study.Interval `json:"metrics,omitempty"`
	Change  map[string]study.Interval `json:"change,omitempty"`
	// SeedsMet counts the seeds on which it met every objective, and SeedsOverloaded those on which it did not keep up with its arrivals.
	SeedsMet        int  `json:"seeds_met"`
	SeedsOverloaded int  `json:"seeds_overloaded,omitempty"`
	Pareto          bool `json:"pareto,omitempty"`

	// Limit is what ended the first seed's search, in a sweep of capacities.
	Limit *study.Limit `json:"limit,omitempty"`
	// Summary is the first seed's. In a sweep of capacities, it and the metrics are of the runs at capacity.
	Summary *result.Summary `json:"summary,omitempty"`
}

// Lossy reports whether more requests failed than are tolerated where no objective speaks of them.
func (p *Point) Lossy() bool { return p.Metrics[metric.ErrorRate].Mean > study.ToleratedErrors }

// Sound reports whether the point kept up and met its objectives on every seed, and lost no more requests than they allow.
func (p *Point) Sound(seeds int) bool {
	return p.SeedsMet == seeds && p.SeedsOverloaded == 0 && (!p.Lossy() || study.AllowsErrors(p.Summary))
}

// Metric finds one by name.
func (r *Result) Metric(name string) (Metric, bool) {
	for _, m := range r.Metrics {
		if m.Name == name {
			return m, true
		}
	}
	return Metric{}, false
}
