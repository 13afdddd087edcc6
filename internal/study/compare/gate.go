package compare

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
)

// GateKind names the study that holds a candidate's runs against a baseline's.
const GateKind = "gate"

// An Outcome is a gate's answer, for one figure or for all.
type Outcome string

// The outcomes. The gate's own is the last in this list that any figure has.
const (
	NotWorse      Outcome = "not worse"    // The whole interval is within the threshold.
	Inconclusive  Outcome = "inconclusive" // The noise allows both no change and one past the threshold.
	Worse         Outcome = "worse"        // The change is past the threshold, and is more than noise.
	NotComparable Outcome = "not comparable"
)

var outcomeOrder = []Outcome{"", NotWorse, Inconclusive, Worse, NotComparable}

// A GateRequest asks whether a candidate is worse than a baseline. Each is what RunPaths takes.
// With no thresholds it only shows the changes.
type GateRequest struct {
	Baseline, Candidate string
	Thresholds          []Threshold
	// Strict makes an inconclusive answer an invalid one.
	Strict bool
}

// A Gate is the answer to a GateRequest.
type Gate struct {
	study.Header
	Outcome   Outcome  `json:"outcome,omitempty"`
	Baseline  GateSide `json:"baseline"`
	Candidate GateSide `json:"candidate"`
	// Paired says that the two sides ran on the same seeds.
	Paired bool    `json:"paired"`
	Checks []Check `json:"checks"`
	// TimesLonger is by how much to multiply the runs, or their length, to settle an inconclusive answer.
	TimesLonger float64 `json:"times_longer,omitempty"`
}

// A GateSide names the runs of one side.
type GateSide struct {
	Name string   `json:"name"`
	Runs []string `json:"runs"`
}

// A Check compares the mean of one figure on the two sides.
type Check struct {
	Name      string  `json:"name"`
	Unit      string  `json:"unit"`
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
	// Change is relative to the baseline, with a 95% interval where there is one. For a share it is the plain difference.
	Change study.Interval `json:"change"`

	// The rest is absent for a figure that has no threshold.
	Threshold   *float64 `json:"threshold,omitempty"`
	Outcome     Outcome  `json:"outcome,omitempty"`
	TimesLonger float64  `json:"times_longer,omitempty"`
}

// Run implements study.Request. The answer is a *Gate.
func (q GateRequest) Run(_ context.Context, env study.Env) (study.Answer, error) {
	return study.Keep(env, GateKind, func() (*Gate, error) {
		baseline, err := loadSide(q.Baseline)
		if err != nil {
			return nil, err
		}
		candidate, err := loadSide(q.Candidate)
		if err != nil {
			return nil, err
		}
		return q.judge(baseline, candidate)
	})
}

func (s *side) describe() GateSide {
	described := GateSide{Name: s.name}
	for _, run := range s.runs {
		described.Runs = append(described.Runs, run.Name)
	}
	return described
}

func (q GateRequest) judge(baseline, candidate *side) (*Gate, error) {
	g := &Gate{
		Header: study.NewHeader(GateKind), Baseline: baseline.describe(), Candidate: candidate.describe(),
		Paired: baseline.pairsWith(candidate), Checks: []Check{},
	}
	reasons := whyNotComparable(baseline, candidate)
	if len(q.Thresholds) == 0 {
		for _, reason := range reasons {
			g.Warnf(reason.Code, "%s", reason.Text)
		}
	} else if len(reasons) > 0 {
		g.Attach(reasons...)
		g.Outcome = NotComparable
		return g, nil
	}
	var metrics []metric.Metric
	for _, m := range MetricsOf(q.Thresholds) {
		added, err := g.addCheck(baseline, candidate, m, q.Thresholds)
		if err != nil {
			return nil, err
		}
		if added {
			metrics = append(metrics, m)
		}
	}
	gated := len(slices.DeleteFunc(slices.Clone(g.Checks), func(c Check) bool { return c.Threshold == nil }))
	for i, m := range metrics {
		c := &g.Checks[i]
		c.judge(baseline, candidate, m, gated)
		g.Outcome = outcomeOrder[max(slices.Index(outcomeOrder, g.Outcome), slices.Index(outcomeOrder, c.Outcome))]
		g.TimesLonger = max(g.TimesLonger, c.TimesLonger)
	}
	g.conclude(q.Strict)
	return g, nil
}

// addCheck leaves out a metric that neither side has, or that is 0 on both and has no threshold of its own.
func (g *Gate) addCheck(baseline, candidate *side, m metric.Metric, thresholds []Threshold) (added bool, err error) {
	threshold, isNamed := ThresholdOf(thresholds, m)
	if threshold == nil && len(thresholds) > 0 && m.Name == metric.ErrorRate { // latencies leave out the requests that fail
		threshold = new(study.ToleratedErrors)
	}
	a, b := baseline.values(m), candidate.values(m)
	switch {
	case a == nil && isNamed:
		return false, badinput.At("--gate", 0, "", "%s has no %s to compare with", baseline.name, m.Name)
	case a != nil && b == nil && threshold != nil:
		g.Invalidf(notice.About("figure-missing", m.Name), "%s has no %s, which %s has.", candidate.name, m.Name, baseline.name)
		g.Outcome = NotComparable
		return false, nil
	case a == nil || b == nil:
		return false, nil
	}
	c := Check{Name: m.Name, Unit: m.Unit, Baseline: stat.Mean(a, nil), Candidate: stat.Mean(b, nil), Threshold: threshold}
	if ScaleOf(m, c.Baseline) == 0 && isNamed {
		return false, badinput.At("--gate", 0, "", "%s is 0 in %s, so no change can be a share of it", m.Name, baseline.name)
	}
	if ScaleOf(m, c.Baseline) == 0 || c.Baseline == 0 && c.Candidate == 0 && !isNamed {
		return false, nil
	}
	g.Checks = append(g.Checks, c)
	return true, nil
}

// judge takes the number of figures with thresholds, since each is one more chance of a false alarm.
func (c *Check) judge(baseline, candidate *side, m metric.Metric, gated int) {
	scale, runs := ScaleOf(m, c.Baseline), min(len(baseline.runs), len(candidate.runs))
	c.Change = study.Interval{Mean: (c.Candidate - c.Baseline) / scale, N: runs}
	spread, known := noiseBetween(baseline, candidate, m)
	spread.standardError /= scale
	half := spread.halfWidth(twoSided95)
	if known {
		c.Change.Low = new(c.Change.Mean - half)
		c.Change.High = new(c.Change.Mean + half)
	}
	if c.Threshold == nil {
		return
	}
	worse, threshold := c.Change.Mean, *c.Threshold
	if m.HigherIsBetter {
		worse = -worse
	}
	corrected := 1 - (1-twoSided95)/float64(gated) // This is the Bonferroni correction.
	switch {
	case !known:
		c.Outcome = Inconclusive
		requests := min(baseline.runs[0].Summary.Requests.OK, candidate.runs[0].Summary.Requests.OK)
		if needed := sectionCount * max(m.MinSamples, minSectionRequests); needed > requests {
			c.TimesLonger = float64(needed) / float64(max(1, requests))
		}
	case worse > threshold && worse > spread.halfWidth(corrected):
		c.Outcome = Worse
	case worse+half <= threshold:
		c.Outcome = NotWorse
	default:
		c.Outcome = Inconclusive
		// This assumes that the change stays as measured. One very near the threshold could take for ever.
		wanted := max(threshold-worse, threshold/4)
		if worse > threshold {
			wanted = worse * half / spread.halfWidth(corrected)
		}
		c.TimesLonger = spread.timesLonger(wanted, len(baseline.runs)+len(candidate.runs) > 2)
	}
}

func (g *Gate) conclude(strict bool) {
	if g.Outcome != Inconclusive {
		g.TimesLonger = 0
	}
	hasNoise := slices.ContainsFunc(g.Checks, func(c Check) bool { return c.Change.Low != nil })
	switch {
	case len(g.Baseline.Runs)+len(g.Candidate.Runs) > 2 || g.Outcome == "":
	case !hasNoise:
		g.Notef("one-run", "The noise cannot be estimated from one summary or short run a side, so no change counts as worse. --threshold judges by size alone.")
	default:
		g.Notef("one-run", "With one run a side, the noise is estimated from ten stretches of each run. That misses what changes between runs; bench --repeat measures it.")
	}
	switch {
	case g.Outcome == Inconclusive && strict:
		g.Invalidf("inconclusive", "The runs are too noisy to tell. %s", g.Advice())
	case g.Outcome == Inconclusive:
		g.Warnf("inconclusive", "The runs are too noisy to tell, and the gate passes only because --strict is not given. %s", g.Advice())
	}
}

// Advice says what would settle an inconclusive answer.
func (g *Gate) Advice() string {
	runs := min(len(g.Baseline.Runs), len(g.Candidate.Runs))
	switch {
	case g.TimesLonger == 0:
		return "Give several runs a side, as bench --repeat makes them."
	case len(g.Baseline.Runs)+len(g.Candidate.Runs) > 2:
		return fmt.Sprintf("About %.0f runs a side would settle it.", math.Ceil(float64(runs)*g.TimesLonger))
	}
	return fmt.Sprintf("Runs about %.0f times as long would settle it.", math.Ceil(g.TimesLonger))
}

// Verdict implements study.Answer.
func (g *Gate) Verdict() study.Verdict { return g.VerdictIf(g.Outcome != Worse) }
