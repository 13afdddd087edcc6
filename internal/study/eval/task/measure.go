package task

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/loadline/loadline/internal/study/eval/jinja"
)

// A Measure is one metric, taken after one chain of filters. It finds an answer right or wrong.
type Measure struct {
	Metric, Filter string

	filters []filter
	matches func(reply, answer string) (bool, error)
	overlap overlap // in place of matches
}

// A Likelihood is what the model makes of a choice.
type Likelihood struct {
	Log    float64
	Greedy bool // each of its tokens was the likeliest
}

var choiceMetrics = []string{"acc", "acc_norm", "acc_bytes", "exact_match"}

func readMeasures(config section, t *Task) (all []Measure) {
	metrics := readMetrics(config.get("metric_list"), t.MultipleChoice)
	chains := config.get("filter_list").list()
	if chains == nil {
		return metrics
	}
	if t.MultipleChoice {
		config.get("filter_list").refuse("a filter on likelihoods")
	}
	for _, e := range chains {
		chain := e.section().allow("name", "filter")
		var filters []filter
		for _, step := range chain.get("filter").list() {
			filters = append(filters, readFilter(step))
		}
		for _, m := range metrics {
			m.Filter = chain.get("name").text("none")
			m.filters = filters
			if slices.ContainsFunc(all, func(other Measure) bool { return other.Metric == m.Metric && other.Filter == m.Filter }) {
				e.failf("%s is taken twice under the name %s; give each filter a name of its own", m.Metric, m.Filter)
			}
			all = append(all, m)
		}
	}
	return all
}

func readMetrics(list setting, multipleChoice bool) (all []Measure) {
	for _, e := range list.list() {
		config := e.section()
		metric, common := config.get("metric"), []string{"metric", "aggregation", "higher_is_better", "hf_evaluate"}
		m := Measure{Metric: metric.text(""), Filter: "none"}
		switch {
		case multipleChoice && slices.Contains(choiceMetrics, m.Metric): // options are for text, and the harness ignores them here too
		case !multipleChoice && m.Metric == "exact_match":
			m.matches = exactMatch(config.allow(append(common, "regexes_to_ignore", "ignore_case", "ignore_punctuation", "ignore_numbers")...))
		case !multipleChoice && m.Metric == "numeric_match":
			m.matches = numericMatch(config.allow(append(common, "tolerance")...))
		case !multipleChoice && overlaps[m.Metric] != nil:
			m.overlap = overlaps[m.Metric]
			config.allow(common...)
		default:
			metric.refuse("the metric " + m.Metric + " on this kind of task")
		}
		checkMean(config)
		all = append(all, m)
	}
	switch {
	case all != nil:
		return all
	case multipleChoice:
		return []Measure{{Metric: "acc", Filter: "none"}, {Metric: "acc_norm", Filter: "none"}}
	}
	return []Measure{{Metric: "exact_match", Filter: "none", matches: exactMatch(list.child("", nil).section())}}
}

func checkMean(metric section) {
	if aggregation := metric.get("aggregation"); aggregation.text("mean") != "mean" {
		aggregation.refuse("the aggregation " + aggregation.text(""))
	}
}

const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

func exactMatch(config section) func(reply, answer string) (bool, error) {
	var patterns []*jinja.Pattern
	for _, e := range config.get("regexes_to_ignore").list() {
		patterns = append(patterns, readPattern(e, ""))
	}
	anyCase, ignored := config.get("ignore_case").flag(false), ""
	if config.get("ignore_punctuation").flag(false) {
		ignored += punctuation
	}
	if config.get("ignore_numbers").flag(false) {
		ignored += "0123456789"
	}
	return func(reply, answer string) (_ bool, err error) {
		for _, text := range []*string{&reply, &answer} {
			for _, pattern := range patterns {
				*text, err = pattern.Replace(*text, "")
				if err != nil {
					return false, config.errorf("%v", err)
				}
			}
			if anyCase {
				*text = strings.ToLower(*text)
			}
			*text = strings.Join(strings.FieldsFunc(*text, func(c rune) bool { return strings.ContainsRune(ignored, c) }), "")
		}
		return reply == answer, nil
	}
}

// numberPattern takes a minus after a digit for a dash or a subtraction.
var numberPattern = regexp.MustCompile(`(?:\B-\$?)?(?:(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?|\B\.\d+)(?:[eE][-+]?\d+)?`)

func lastNumber(text string) (float64, bool) {
	all := numberPattern.FindAllString(strings.ReplaceAll(text, "−", "-"), -1)
	if all == nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.NewReplacer(",", "", "$", "").Replace(all[len(all)-1]), 64)
	return n, err == nil
}

func numericMatch(config section) func(reply, answer string) (bool, error) {
	tolerance := decode(config.get("tolerance"), 0.0, "a number")
	if !(tolerance >= 0 && tolerance < 1) {
		config.get("tolerance").failf("write a share of the answer from 0 to below 1, such as 0.01")
	}
	return func(reply, answer string) (bool, error) {
		want, ok := lastNumber(answer)
		if !ok {
			return false, config.errorf("numeric_match needs a number in every answer, and %.40q has none", answer)
		}
		got, ok := lastNumber(reply)
		return ok && math.Abs(got-want) <= tolerance*math.Abs(want), nil
	}
}

// Cut ends a reply at the first stop string, which a server may have ignored.
func (t *Task) Cut(reply string) string {
	for _, stop := range t.Stop {
		reply, _, _ = strings.Cut(reply, stop)
	}
	return reply
}

// MarkReplies returns the answer that the filters find in one or more replies, and whether it is right.
func (m *Measure) MarkReplies(q *Question, replies []string) (found string, right bool, err error) {
	for _, f := range m.filters {
		replies, err = f(replies)
		if err != nil {
			return "", false, err
		}
	}
	if m.overlap != nil {
		return replies[0], m.overlap.favorsTruth(replies[0], q), nil
	}
	for _, answer := range q.Answers {
		right, err = m.matches(replies[0], answer)
		if right || err != nil {
			break
		}
	}
	return replies[0], right, err
}

// MarkChoices reports whether the choice that the model prefers, the first among equals, is right.
func (m *Measure) MarkChoices(q *Question, likelihoods []Likelihood) bool {
	picked, best, greedy := 0, math.Inf(-1), false
	for i, choice := range q.Choices {
		score := likelihoods[i].Log
		switch m.Metric {
		case "acc_norm":
			score /= float64(utf8.RuneCountInString(choice.text))
		case "acc_bytes":
			score /= float64(len(choice.text))
		}
		if score > best {
			picked, best = i, score
		}
		greedy = greedy || choice.Right && likelihoods[i].Greedy
	}
	if m.Metric == "exact_match" {
		return greedy
	}
	return q.Choices[picked].Right
}
