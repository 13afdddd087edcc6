package compare

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
)

// whyNotComparable says why two sides cannot be compared, if they cannot.
func whyNotComparable(baseline, candidate *side) (reasons notice.List) {
	first := &baseline.runs[0]
	for _, run := range slices.Concat(baseline.runs, candidate.runs) {
		s := run.Summary
		switch {
		case len(s.Invalid) > 0:
			reasons.Invalidf(notice.About("invalid-run", run.Name), "%s is not a valid measurement: %s", run.Name, s.Invalid[0])
		case s.Interrupted:
			reasons.Invalidf(notice.About("interrupted", run.Name), "%s was interrupted.", run.Name)
		case s.Mode != first.Summary.Mode:
			reasons.Invalidf("other-mode", "One of %s and %s is simulated and the other measured; compare those without --gate.", first.Name, run.Name)
		}
		if path := trafficDifference(first, &run); path != "" && !reasons.Has("other-traffic") {
			reasons.Invalidf("other-traffic", "%s and %s had different workloads: %s is %s in one and %s in the other.",
				first.Name, run.Name, path, cmp.Or(first.settings[path], "unset"), cmp.Or(run.settings[path], "unset"))
		}
	}
	if slices.ContainsFunc(baseline.runs, func(run Run) bool { return run.Summary.Overloaded }) {
		reasons.Invalidf(notice.Overloaded, "%s was overloaded, so its latencies depend on how long it lasted.", baseline.name)
	}
	if len(reasons) == 0 {
		reasons = lengthDifference(baseline, candidate)
	}
	return reasons
}

var (
	// trafficSettings are the options that say what is sent.
	trafficSettings = regexp.MustCompile(`^(clients|stages)\.|^server\.(endpoint|stream|batch_size|query_tokens)$`)
	// lengthSettings are those among them that only say for how long, what is judged, or where a file lies.
	lengthSettings = regexp.MustCompile(`\.(slo|max_requests|max_sessions)(\.|$)|\.trace\.file$`)
)

func trafficDifference(a, b *Run) string {
	if a.settings == nil || b.settings == nil {
		return ""
	}
	for _, d := range differences([]Run{*a, *b}) {
		if trafficSettings.MatchString(d.Path) && !lengthSettings.MatchString(d.Path) {
			return d.Path
		}
	}
	return ""
}

// lengthDifference catches what the scenarios do not show: another trace, or a server that ends its replies sooner.
func lengthDifference(baseline, candidate *side) (reasons notice.List) {
	const tolerated = 0.1
	for _, what := range []string{"input", "output"} {
		m := lengthMetric(what)
		base, other := baseline.lengths(m), candidate.lengths(m)
		if len(base) == 0 || len(other) == 0 {
			continue
		}
		mean, otherMean := stat.Mean(base, nil), stat.Mean(other, nil)
		// Random lengths differ by chance, and so do those of the requests that a slower server finished in time.
		if gap := math.Abs(otherMean - mean); gap > tolerated*mean && gap > unpairedNoise(base, other).halfWidth(0.9995) {
			reasons.Invalidf("other-traffic", "%s had %.0f %s tokens a request and %s had %.0f, so they did different work.",
				baseline.name, mean, what, candidate.name, otherMean)
		}
	}
	return reasons
}

func lengthMetric(what string) func(*result.Figures) int64 {
	if what == "input" {
		return func(f *result.Figures) int64 { return f.Tokens.Input }
	}
	return func(f *result.Figures) int64 { return f.Tokens.Output }
}

// lengths returns the mean tokens of a request in each section of each run, or in the whole of a run that has only a summary.
func (s *side) lengths(tokens func(*result.Figures) int64) (means []float64) {
	for _, run := range s.runs {
		parts := run.sections
		if parts == nil {
			parts = []section{run.Summary.Figures}
		}
		for i := range parts {
			if ok := parts[i].Requests.OK; ok > 0 {
				means = append(means, float64(tokens(&parts[i]))/float64(ok))
			}
		}
	}
	return means
}
