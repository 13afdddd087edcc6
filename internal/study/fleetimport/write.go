package fleetimport

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/scenario"
)

// scenarioText writes the traffic with comments, and then the cluster.
func (im *importer) scenarioText(objectives []scenario.Objective) []byte {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("# Imported from Prometheus: %d requests from %s to %s.", im.Requests, im.From.Format(time.RFC3339), im.To.Format(time.RFC3339))
	line("#\n# The metrics cannot tell these. Each flag works on import, and all but --prefix on a command that runs this file.")
	for _, u := range im.Unknowns {
		line("#   %s: assumed %s (%s)", u.What, strings.Join(strings.Fields(u.Assumed), " "), u.Flag)
	}
	line("\n# The mean rate. --rate scales the whole course of the load, and %s holds its peak.", PeakFile)
	line("rate: %s/s\nduration: %v", decimal(im.RatePerS), scenario.Duration(im.To.Sub(im.From)))

	traffic := im.trafficLike(&im.total)
	if im.client.Input == nil {
		line("\n# Prompt tokens, with the exported mean of %s.", decimal(im.InputTokens))
		line("input:%s", lengthsText(traffic.Input))
	}
	if im.client.Output == nil {
		line("\n# Generated tokens, with the exported mean of %s.", decimal(im.OutputTokens))
		line("output:%s", lengthsText(traffic.Output))
	}
	if im.client.Prefix == nil && traffic.Prefix != nil {
		line("\n# One shared text gives the observed hit rate of %.1f%%. It cannot size a cache or choose a router.", 100*im.HitRate)
		line("prefix: {fraction: %s}", decimal(traffic.Prefix.Fraction))
	}

	line("\n# From the metrics:")
	for _, s := range im.Settings {
		line("#   %s: %s (%s)", s.Key, s.Value, s.Source)
	}
	s := im.fleet.Clone()
	switch {
	case im.profile != nil:
		line("# The profile holds the fitted step times, and the size of the KV cache on this hardware.")
	case im.limits != nil && im.limits.kvBlocks > 0:
		line("# kv_blocks is the size of the cache on this hardware. Remove it before you try another GPU, model or layout.")
		s = im.withRealCache()
	}
	s.SLO = objectives
	s.Clients = map[string]*scenario.Client{"default": im.client}
	if !im.statesTraffic() {
		s.Clients = nil
	}
	b.Write(im.clusterText(s))

	if levels := levelsOf(im.Rates, im.history.Window); len(levels) > 1 {
		line("\n# The load over time, as multiples of the mean rate.\nspikes:")
		for _, l := range levels {
			at, length := time.Duration(l.from)*im.history.Window, time.Duration(l.windows)*im.history.Window
			line("  - {at: %v, for: %v, times: %s}", scenario.Duration(at), scenario.Duration(length), decimal(l.rate/im.RatePerS))
		}
	}
	return []byte(b.String())
}

var profileLine = regexp.MustCompile(`(?m)^( +profile: ).*$`)

// clusterText names the fitted profile by a relative path, so that the folder can be moved. YAML makes every path absolute.
func (im *importer) clusterText(s *scenario.Scenario) []byte {
	if im.profile == nil {
		return s.YAML()
	}
	for _, pool := range s.Cluster.Pools {
		pool.Profile = ProfileFile
	}
	return profileLine.ReplaceAll(s.YAML(), []byte("${1}"+ProfileFile))
}

func (im *importer) statesTraffic() bool {
	return slices.ContainsFunc(clientKeys, func(key string) bool { return im.stated[key] })
}

// peakText writes a scenario that holds the highest load steady, for long enough to see its tails.
func (im *importer) peakText() []byte {
	const requests, shortest, longest = 10_000, 10.0, 24 * 60.0
	minutes := math.Ceil(min(max(requests/im.PeakRatePerS/60, shortest), longest))
	return fmt.Appendf(nil, "# The imported fleet at its highest load, held steady. It runs much faster than the whole of %s.\n"+
		"include: %[1]s\nspikes: []\nrate: %s/s\nduration: %.0fm\nwarmup: 1m\n", ScenarioFile, decimal(im.PeakRatePerS), minutes)
}

func lengthsText(d *scenario.Numbers) string {
	if d.Kind != "empirical" {
		return fmt.Sprintf(" {dist: %s, mean: %s, stddev: %s, max: %.0f}", d.Kind, decimal(d.Mean), decimal(d.StdDev), d.Max)
	}
	list := func(numbers []float64) string {
		var words []string
		for _, n := range numbers {
			words = append(words, strconv.FormatFloat(n, 'f', -1, 64))
		}
		return strings.Join(words, ", ")
	}
	return fmt.Sprintf("\n  dist: empirical # Each bucket of the histogram has its share.\n  values: [%s]\n  weights: [%s]", list(d.Values), list(d.Weights))
}

func decimal(v float64) string { return strconv.FormatFloat(sigfig.Round(v, 4), 'f', -1, 64) }

func (im *importer) writeFiles(objectives []scenario.Objective) error {
	files := map[string][]byte{ScenarioFile: im.scenarioText(objectives), PeakFile: im.peakText()}
	if im.profile != nil {
		text, err := im.profile.YAML()
		if err != nil {
			return err
		}
		files[ProfileFile] = text
	}
	var errs []error
	for _, name := range []string{ScenarioFile, PeakFile, ProfileFile} {
		if files[name] != nil {
			path := filepath.Join(im.env.Out, name)
			im.Files = append(im.Files, path)
			errs = append(errs, atomicfile.Create(path, atomicfile.Bytes(files[name])))
		}
	}
	return errors.Join(errs...)
}
