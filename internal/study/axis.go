package study

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// MaxPoints bounds the combinations of a study's axes.
const MaxPoints = 10_000_000

// An Axis is one --vary: an option, or several that move together, and the values to try.
type Axis struct {
	Name   string   `json:"name"` // as the user wrote it
	Paths  []string `json:"paths"`
	Values []Value  `json:"values"`
}

// A Value is one step along an axis.
type Value struct {
	Label Label `json:"label"`
	// Set has a value for each path. Files are named in full, so that it means the same anywhere.
	Set []string `json:"set"`

	// secret replaces Set where that would hold a key or a header. It is never saved or shown.
	secret []string
}

// A Label is a value as the user wrote it, without its secrets. In JSON it is a number if it reads as one.
type Label string

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?$`)

// MarshalJSON writes a number or a string.
func (l Label) MarshalJSON() ([]byte, error) {
	if jsonNumber.MatchString(string(l)) {
		return []byte(l), nil
	}
	return json.Marshal(string(l))
}

// UnmarshalJSON reads a number or a string.
func (l *Label) UnmarshalJSON(text []byte) error {
	if jsonNumber.Match(text) {
		*l = Label(text)
		return nil
	}
	return json.Unmarshal(text, (*string)(l))
}

// Axes span a grid of points, in which the last axis changes fastest.
type Axes []Axis

// ParseAxes reads the values of --vary, and tries each on s. splits are the layouts that pd stands for.
func ParseAxes(s *scenario.Scenario, texts, splits []string) (axes Axes, err error) {
	points, varied := 1, map[string]bool{}
	for _, text := range texts {
		axis, err := parseAxis(s, text, splits)
		if err != nil {
			return nil, err
		}
		for _, path := range axis.Paths {
			if varied[path] {
				return nil, axis.errorf("%s is varied twice; give all its values in one list", path)
			}
			varied[path] = true
		}
		points *= len(axis.Values)
		if points > MaxPoints {
			return nil, axis.errorf("this makes more than %d points; vary less", MaxPoints)
		}
		axes = append(axes, axis)
	}
	return axes, nil
}

func (a *Axis) errorf(format string, args ...any) error {
	return badinput.At("--vary "+a.Name, 0, "", format, args...)
}

func parseAxis(s *scenario.Scenario, text string, splits []string) (Axis, error) {
	name, list, _ := strings.Cut(text, "=")
	axis := Axis{Name: strings.TrimSpace(name)}
	if axis.Name == "" || strings.TrimSpace(list) == "" {
		return axis, axis.errorf("write an option and its values, like --vary replicas=2,4,8 or --vary rate=10..50:10")
	}
	for name := range strings.SplitSeq(axis.Name, "+") {
		path, err := pathOf(strings.TrimSpace(name))
		if err != nil {
			return axis, axis.errorf("%v", err)
		}
		axis.Paths = append(axis.Paths, path)
	}
	seen := map[string]bool{}
	for _, item := range schema.SplitList(list) {
		labels, err := axis.expand(s, item, splits)
		if err != nil {
			return axis, err
		}
		for _, label := range labels {
			if err := axis.add(s, label); err != nil {
				return axis, err
			}
			if seen[label] {
				return axis, axis.errorf("%s is listed twice", axis.Values[len(axis.Values)-1].Label)
			}
			seen[label] = true
		}
	}
	return axis, nil
}

// pathOf takes a flag's name to its option's path, and leaves a path as it is.
func pathOf(name string) (string, error) {
	var flags []string
	for _, option := range schema.Options(new(scenario.Scenario)) {
		if option.Flag == "" {
			continue
		}
		flags = append(flags, option.Flag)
		if option.HasFlagNamed(strings.TrimPrefix(name, "--")) {
			return option.ShortPath, nil
		}
	}
	if strings.Contains(name, "-") && !strings.Contains(name, ".") { // keys are written with underscores
		return "", fmt.Errorf("no such flag; %s", badinput.Suggest(name, flags))
	}
	return name, nil
}

const maxInRange = 1_000_000

var rangeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?)([^\d.:]*)\.\.(\d+(?:\.\d+)?)([^\d.:]*)(?::([x*]?)(\d+(?:\.\d+)?)([^\d.:]*))?$`)

// expand lists the values that one item stands for.
func (a *Axis) expand(s *scenario.Scenario, item string, splits []string) ([]string, error) {
	if a.Name == LayoutPath && (item == "pd" || item == "pd:auto") {
		if len(splits) == 0 {
			return nil, a.errorf("pd needs at least 2 replicas to divide; add --replicas")
		}
		return splits, nil
	}
	part := rangeForm.FindStringSubmatch(item)
	// With no step, 100..900 is one value to an option that takes a distribution.
	if part == nil || part[6] == "" && s.Clone().Set(a.Paths[0], item) == nil {
		return []string{item}, nil
	}
	from, _ := strconv.ParseFloat(part[1], 64)
	to, _ := strconv.ParseFloat(part[3], 64)
	step, _ := strconv.ParseFloat(cmp.Or(part[6], "1"), 64)
	unit, multiplies := part[4], part[5] != ""
	switch {
	case cmp.Or(part[2], unit) != unit || cmp.Or(part[7], unit) != unit:
		return nil, a.errorf("%s mixes units; write one throughout, like 250ms..1000ms:250ms", item)
	case to < from || step == 0 || multiplies && (step <= 1 || from == 0):
		return nil, a.errorf("%s does not rise to its end; write it like 10..50:10 or 1..64:x2", item)
	}
	var values []string
	for i := 0.0; ; i++ {
		v := from + i*step
		if multiplies {
			v = from * math.Pow(step, i)
		}
		v = sigfig.Round(v, 12)
		if v > to {
			return values, nil
		}
		if len(values) == maxInRange {
			return nil, a.errorf("%s has more than %d values; take larger steps", item, maxInRange)
		}
		values = append(values, strconv.FormatFloat(v, 'f', -1, 64)+unit)
	}
}

func (a *Axis) add(s *scenario.Scenario, label string) error {
	value := Value{Set: []string{label}}
	if len(a.Paths) > 1 {
		value.Set = strings.Split(label, "+")
	}
	switch {
	case label == "":
		return a.errorf("a value is empty; write null for the option's default")
	case len(value.Set) != len(a.Paths):
		return a.errorf("value %d needs %d parts joined by +, one for each option", len(a.Values)+1, len(a.Paths))
	}
	shown, secret := slices.Clone(value.Set), make([]bool, len(a.Paths))
	placeholder := hiddenLabel(len(a.Values) + 1)
	trial := s.Clone()
	for i, path := range a.Paths {
		if strings.HasPrefix(path, "server") {
			// A value that equals the scenario's own is as secret as any other.
			without := scenario.New()
			secret[i] = a.set(without, path, value.Set[i]) == nil && changesSecrets(without, scenario.New())
		}
		if err := a.set(trial, path, value.Set[i]); err != nil {
			return err
		}
		if strings.Contains(path+value.Set[i], "command") {
			value.Set[i] = hideInCommand(value.Set[i], placeholder)
			shown[i] = value.Set[i]
		}
		if info, err := os.Stat(value.Set[i]); err == nil && (path == "include" && !info.IsDir() || slices.Contains(schema.Files(trial), value.Set[i])) {
			value.Set[i], err = filepath.Abs(value.Set[i])
			if err != nil {
				return err
			}
		}
	}
	if slices.Contains(secret, true) {
		value.secret = slices.Clone(value.Set)
	}
	for i := range secret {
		if secret[i] {
			shown[i] = placeholder
			value.Set[i] = "null"
		}
	}
	value.Label = Label(strings.Join(shown, "+"))
	a.Values = append(a.Values, value)
	return nil
}

// settings has the value for each of the axis's paths, with any secret that this process knows.
func (v *Value) settings() []string {
	if v.secret != nil {
		return v.secret
	}
	return v.Set
}

func (a *Axis) set(s *scenario.Scenario, path, value string) error {
	if path != LayoutPath {
		return s.SetFrom("--vary "+a.Name, path, value)
	}
	if err := setLayout(s, value); err != nil {
		return a.errorf("%v", err)
	}
	return nil
}
