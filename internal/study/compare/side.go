package compare

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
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
