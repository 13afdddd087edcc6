package sweep

import (
	"cmp"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

func (c *saved) check() error {
	switch {
	case c.Seeds < 1 || c.Seeds > study.MaxSeeds:
		return badinput.At("--seeds", 0, "", "write a number from 1 to %d", study.MaxSeeds)
	case !c.Axes.WellFormed() || c.Axes.Points()*c.Seeds > maxRuns:
		return badinput.Errorf("a sweep has at most %d runs; vary less, or use fewer seeds", maxRuns)
	case c.Axes.Varies(study.LayoutPath) && c.Axes.Varies("replicas"):
		return badinput.Errorf("a layout like 1p3d says how many replicas there are; vary the layout or the replicas, not both")
	}
	return nil
}

// checkAxes refuses an option that the target does not read, since the points would then differ by noise alone.
func checkAxes(axes study.Axes, target study.Target) error {
	for _, axis := range axes {
		for _, path := range axis.Paths {
			switch section, _, _ := strings.Cut(path, "."); {
			case target.Real && (section == "cluster" || section == "serve" || path == study.LayoutPath):
				return badinput.At("--vary "+axis.Name, 0, "", "this cannot change a real server; leave out --url to simulate it, or start a server for each value and --vary url")
			case !target.Real && (section == "server" || section == "serve"):
				return badinput.At("--vary "+axis.Name, 0, "", "a simulation does not read the %s options", section)
			}
		}
	}
	return nil
}

// checkSomePoint finds a mistake that all points share, while errors can still name the user's own files and flags.
func checkSomePoint(s *scenario.Scenario, axes study.Axes) (first error) {
	const tried = 16
	for i := range tried {
		point, err := axes.Apply(s, i*(axes.Points()-1)/(tried-1))
		if err == nil {
			_, err = point.Validate()
		}
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// checkRunnable finds, without running anything, a mistake that would fail every point alike.
func (w *Sweep) checkRunnable() (common error) {
	const tried, stride = 64, 15_485_863 // a prime above the most points, so none is tried twice
	if w.Capacity || w.target.Real {     // a search brings its own load, and a server its own cluster
		return nil
	}
	for i := range min(tried, w.Axes.Points()) {
		s, err := w.Axes.Apply(w.base, i*stride%w.Axes.Points())
		if err == nil {
			_, _, err = runner.Check(s)
		}
		err = study.Unplaced(err)
		if err == nil || common != nil && err.Error() != common.Error() {
			return nil
		}
		common = err
	}
	return common
}
