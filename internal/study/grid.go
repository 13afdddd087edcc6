package study

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// Points counts the grid's points. With no axes there is one.
func (axes Axes) Points() int {
	points := 1
	for _, axis := range axes {
		points *= len(axis.Values)
	}
	return points
}

// WellFormed checks axes that were read from a file.
func (axes Axes) WellFormed() bool {
	points := 1
	for _, axis := range axes {
		points *= len(axis.Values)
		if points == 0 || points > MaxPoints || slices.ContainsFunc(axis.Values, func(v Value) bool { return len(v.Set) != len(axis.Paths) }) {
			return false
		}
	}
	return true
}

// Find returns the first point that has the given values, like router=random,replicas=4.
// A value may stand alone if only one axis has it.
func (axes Axes) Find(values string) (point int, err error) {
	if values == "" {
		return 0, nil
	}
	chosen := make([]int, len(axes))
	for _, text := range schema.SplitList(values) {
		var matches int
		var choices []string
		for i, axis := range axes {
			for j, value := range axis.Values {
				full := axis.Name + "=" + string(value.Label)
				choices = append(choices, full)
				if text == full || text == string(value.Label) || slices.Contains(value.secret, strings.TrimPrefix(text, axis.Name+"=")) {
					chosen[i] = j
					matches++
				}
			}
		}
		if matches != 1 {
			return 0, badinput.At("--baseline", 0, "", "%q does not name one varied value; %s", text, badinput.Suggest(text, choices))
		}
	}
	for i, axis := range axes {
		point = point*len(axis.Values) + chosen[i]
	}
	return point, nil
}

// Varies reports whether any axis sets a path that ends in one of these keys.
func (axes Axes) Varies(keys ...string) bool {
	return slices.ContainsFunc(axes, func(a Axis) bool {
		return slices.ContainsFunc(a.Paths, func(path string) bool { return slices.Contains(keys, path[strings.LastIndex(path, ".")+1:]) })
	})
}

func (axes Axes) at(point int) []Value {
	values := make([]Value, len(axes))
	for i, axis := range slices.Backward(axes) {
		values[i] = axis.Values[point%len(axis.Values)]
		point /= len(axis.Values)
	}
	return values
}

// Labels gives a point's values by the names of the axes.
func (axes Axes) Labels(point int) map[string]Label {
	labels := make(map[string]Label, len(axes))
	for i, value := range axes.at(point) {
		labels[axes[i].Name] = value.Label
	}
	return labels
}

// Title names a point, like "router=prefix replicas=4".
func (axes Axes) Title(point int) string {
	var parts []string
	for i, value := range axes.at(point) {
		parts = append(parts, fmt.Sprintf("%s=%s", axes[i].Name, value.Label))
	}
	return strings.Join(parts, " ")
}

// Apply returns a copy of s at a point. Presets and files come first, as on a
// command line, and a layout last, so that both its pools have the other values.
func (axes Axes) Apply(s *scenario.Scenario, point int) (*scenario.Scenario, error) {
	s = s.Clone()
	values, turns := axes.at(point), map[string]int{"include": -1, LayoutPath: 1}
	for turn := -1; turn <= 1; turn++ {
		for i, axis := range axes {
			for j, path := range axis.Paths {
				if turns[path] != turn {
					continue
				}
				if err := axis.set(s, path, values[i].settings()[j]); err != nil {
					return nil, err
				}
			}
		}
	}
	return s, nil
}

// Files lists those that the axes' values name, and those that scenario files among them name in turn.
func (axes Axes) Files(s *scenario.Scenario) (files []string) {
	for _, axis := range axes {
		for _, value := range axis.Values {
			for i, path := range axis.Paths {
				text := value.Set[i]
				if path == "include" && filepath.IsAbs(text) {
					files = append(files, text)
				}
				if !filepath.IsAbs(text) && !strings.ContainsAny(text, "{[") {
					continue
				}
				if trial := s.Clone(); axis.set(trial, path, text) == nil {
					files = append(files, schema.Files(trial)...)
				}
			}
		}
	}
	return files
}
