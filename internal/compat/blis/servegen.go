package blis

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
)

// serveGen says how to sample a folder of ServeGen's data, in which a chunk is one client's day.
type serveGen struct {
	folder          compat.Section
	only            string // one period, or "" for all
	windowS, drainS int
}

type period struct {
	name   string
	startS int
}

var periods = []period{{"midnight", 0}, {"morning", 8 * 3600}, {"afternoon", 14 * 3600}}

const (
	slotS          = 600
	slotsPerPeriod = 3
	maxPeriodS     = 365 * 86400
)

func readPeriod(s compat.Section) string { return s.Choice("", "", "midnight", "morning", "afternoon") }

func readServeGenKeys(s compat.Section) serveGen {
	s.Key("span_start").Ignore("each period samples its own time of day")
	s.Key("span_end").Ignore("each period samples its own time of day")
	return serveGen{
		folder: required(s.Key("path")), only: readPeriod(s.Key("time_window")),
		windowS: compat.Within(s.Key("window_duration_secs"), slotS, 1, maxPeriodS), drainS: compat.Within(s.Key("drain_timeout_secs"), 0, 0, maxPeriodS),
	}
}

// A chunk has a rate for each slot in which it is active, and lengths that hold from given times on.
type chunk struct {
	slots   map[int]slot
	lengths map[int][2]logMoments // of input and output
}

type slot struct{ rate, cv float64 }

type logMoments struct{ mu, sigma float64 }

// expandServeGen deals each period's active chunks over the classes, and makes a cohort of each hand.
func (w *spec) expandServeGen(d *compat.Draft, g serveGen) {
	if d.Err() != nil {
		return
	}
	chunks, err := readChunks(compat.Read(g.folder, ""))
	d.Fail(err)
	if err != nil {
		return
	}
	var seed, startUs int64
	if w.Seed != nil {
		seed = *w.Seed
	}
	for _, p := range periods {
		if g.only != "" && g.only != p.name {
			continue
		}
		stream := rng.New(rng.Root(seed).Name("servegen").Name(p.name))
		atS := p.startS + slotS*stream.IntN(slotsPerPeriod)
		active := slices.DeleteFunc(slices.Clone(chunks), func(c chunk) bool { return c.slots[atS].rate == 0 || len(c.lengths) == 0 })
		hands := make([][]chunk, len(classes))
		for dealt := 0; len(active) > 0; dealt++ {
			i := stream.IntN(len(active))
			hands[dealt%len(hands)] = append(hands[dealt%len(hands)], active[i])
			active = slices.Delete(active, i, i+1)
		}
		for i, hand := range hands {
			if len(hand) > 0 {
				c := cohortOf(hand, atS)
				c.ID, c.Class = p.name+"-"+classes[i], classes[i]
				c.Spike.StartUs = startUs
				c.Spike.DurationUs = int64(g.windowS) * 1e6
				w.Cohorts = append(w.Cohorts, c)
			}
		}
		startUs += int64(g.windowS+g.drainS) * 1e6
	}
	if len(w.Cohorts) == 0 {
		g.folder.Failf("no chunk has traffic in the half hours after 00:00, 08:00 and 14:00 that were asked for")
	}
}

func cohortOf(chunks []chunk, atS int) *client {
	var rate, cv float64
	var means [2]logMoments
	n := float64(len(chunks))
	for _, c := range chunks {
		rate, cv = rate+c.slots[atS].rate, cv+c.slots[atS].cv/n
		for i, fit := range c.lengthsAt(atS) {
			means[i].mu, means[i].sigma = means[i].mu+fit.mu/n, means[i].sigma+fit.sigma/n
		}
	}
	lognormal := func(m logMoments) *distribution {
		return &distribution{"lognormal", map[string]float64{"mu": m.mu, "sigma": m.sigma}}
	}
	return &client{
		Population: len(chunks), RateFraction: 1, Arrival: arrival{Process: "gamma", CV: min(max(cv, 0.01), 20)},
		Input: lognormal(means[0]), Output: lognormal(means[1]), Spike: &spike{TraceRate: &rate},
	}
}

// lengthsAt gives the last lengths stated by a time, or else the first.
func (c chunk) lengthsAt(atS int) [2]logMoments {
	starts := slices.Sorted(maps.Keys(c.lengths))
	after, _ := slices.BinarySearch(starts, atS+1)
	return c.lengths[starts[max(after-1, 0)]]
}

func readChunks(folder string) (chunks []chunk, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		stem, isTrace := strings.CutSuffix(entry.Name(), "-trace.csv")
		if !isTrace || !strings.HasPrefix(stem, "chunk-") {
			continue
		}
		var c chunk
		c.slots, err = readSlots(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		c.lengths, err = readLengths(filepath.Join(folder, stem+"-dataset.json"))
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, c)
	}
	if err != nil || len(chunks) == 0 {
		return nil, badinput.At(folder, 0, "", "name a folder of ServeGen's chunk-ID-trace.csv and chunk-ID-dataset.json files")
	}
	return chunks, nil
}

// readSlots reads rows that begin with a start in seconds, a rate and a CV. They have no heading.
func readSlots(path string) (map[int]slot, error) {
	text, err := textfile.Read(path)
	slots, number := map[int]slot{}, 0
	for line := range strings.Lines(string(text)) {
		number++
		if strings.Trim(line, ", \t\r\n") == "" {
			continue
		}
		var values [3]float64
		cells := append(strings.Split(line, ","), "", "")
		for i := range values {
			values[i], err = parseAmount(cells[i])
			if err != nil {
				return nil, badinput.At(path, number, "", "a row begins with three numbers between commas: the start in seconds, the rate and the CV")
			}
		}
		slots[int(values[0])] = slot{values[1], values[2]}
	}
	return slots, err
}

func parseAmount(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.Trim(text, " \t\r\n\"'"), 64)
	if err == nil && !(value >= 0 && value <= maxRate) {
		err = strconv.ErrRange
	}
	return value, err
}

func readLengths(path string) (map[int][2]logMoments, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var entries map[string]struct {
		Input  string `json:"input_tokens"`
		Output string `json:"output_tokens"`
	}
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, badinput.At(path, 0, "", "this is not a ServeGen data set: %v", err)
	}
	lengths := map[int][2]logMoments{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		start, startErr := parseAmount(key)
		input, inputErr := fitHistogram(entries[key].Input)
		output, outputErr := fitHistogram(entries[key].Output)
		if startErr != nil || inputErr != nil || outputErr != nil {
			return nil, badinput.At(path, 0, key, `write a start in seconds, with input_tokens and output_tokens like "{100: 0.7, 400: 0.3}"`)
		}
		if input != nil && output != nil {
			lengths[int(start)] = [2]logMoments{*input, *output}
		}
	}
	return lengths, nil
}

// fitHistogram fits a lognormal to "{length: probability, …}". It gives nil for one that is empty.
func fitHistogram(text string) (*logMoments, error) {
	var logs, weights []float64
	for entry := range strings.FieldsFuncSeq(strings.Trim(text, "{} ,"), func(r rune) bool { return r == ',' }) {
		key, value, _ := strings.Cut(entry, ":")
		length, err := parseAmount(key)
		if err != nil {
			return nil, err
		}
		weight, err := parseAmount(value)
		if err != nil {
			return nil, err
		}
		if weight > 0 {
			logs, weights = append(logs, math.Log(max(length, 1))), append(weights, weight)
		}
	}
	if len(logs) == 0 {
		return nil, nil
	}
	mu, variance := stat.PopMeanVariance(logs, weights)
	return &logMoments{mu, math.Sqrt(max(variance, 0))}, nil
}
