package compare

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/result"
)

// A side is the runs of one version: the baseline's, or the candidate's.
type side struct {
	name string
	runs []Run // in the order of their seeds
}

// RunPaths lists the runs that one argument stands for: a run, a folder of runs, or several with commas between.
func RunPaths(argument string) (paths []string) {
	parts := []string{argument}
	if _, err := os.Stat(argument); err != nil {
		parts = strings.Split(argument, ",")
	}
	for _, part := range parts {
		entries, _ := os.ReadDir(part) // anything else is reported when it is loaded
		before := len(paths)
		for _, entry := range entries {
			if inner := filepath.Join(part, entry.Name()); entry.IsDir() && !store.IsFolder(part) && store.IsFolder(inner) {
				paths = append(paths, inner)
			}
		}
		if len(paths) == before {
			paths = append(paths, part)
		}
	}
	return paths
}

func loadSide(argument string) (*side, error) {
	s := &side{name: filepath.Clean(argument)}
	for _, path := range RunPaths(argument) {
		run, err := load(path)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s.runs, func(other Run) bool { return other.Name == run.Name }) {
			return nil, badinput.Errorf("%s is given twice on one side, which would hide its noise", run.Name)
		}
		s.runs = append(s.runs, run)
	}
	slices.SortStableFunc(s.runs, func(a, b Run) int { return cmp.Compare(a.settings["seed"], b.settings["seed"]) })
	return s, nil
}

// values returns a metric in each run, or nil unless every run has it.
func (s *side) values(m metric.Metric) (values []float64) {
	for _, run := range s.runs {
		value, ok := m.Of(run.Summary)
		if !ok {
			return nil
		}
		values = append(values, value)
	}
	return values
}

func (s *side) seeds() (seeds []string) {
	for _, run := range s.runs {
		seeds = append(seeds, run.settings["seed"])
	}
	return seeds
}

// pairsWith reports whether each run met the same traffic as one run of the other side, and as no other.
func (s *side) pairsWith(other *side) bool {
	seeds := s.seeds()
	return slices.Equal(seeds, other.seeds()) && !slices.Contains(seeds, "") && len(slices.Compact(seeds)) == len(s.runs)
}

// obstacles says why two sides cannot be compared, if they cannot.
func obstacles(baseline, candidate *side) (reasons notice.List) {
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
