package scenario

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/files/badinput"
)

// An Objective bounds one figure. It is written like ttft.p99<500ms,
// error_rate<1%, goodput>50/s or, for one client or class, chat:tpot.p90<40ms.
type Objective struct {
	Scope  string // a client, class, tenant or stage; empty for wherever the objective is written
	Metric string
	// Statistic is mean, max, or a percentile such as p99.9; or good, which only says
	// which requests count towards goodput. It is empty for a metric that is one number.
	Statistic string
	Operator  string // <, <=, > or >=
	Bound     float64
	Unit      string // of Bound: ms, share (0 to 1), /s, or that of another metric, such as $
}

var objectiveForm = regexp.MustCompile(`^(?:(.+):\s*)?(\w+)(?:\.([\w.]+))?\s*([<>]=?)\s*(.+)$`)

// UnmarshalText reads an objective.
func (o *Objective) UnmarshalText(text []byte) error {
	part := objectiveForm.FindStringSubmatch(strings.TrimSpace(string(text)))
	if part == nil {
		return fmt.Errorf("%q is not an objective; write it like ttft.p99<500ms or error_rate<1%%", text)
	}
	*o = Objective{Scope: strings.TrimSpace(part[1]), Metric: strings.ToLower(part[2]), Statistic: strings.ToLower(part[3]), Operator: part[4]}
	row, known := metric.Row(o.Metric)
	switch bound := part[5]; {
	case !known:
		return fmt.Errorf("%q is not a metric; %s", part[2], badinput.Suggest(o.Metric, slices.Sorted(slices.Values(metric.Names(metric.Table)))))
	case row.IsLatency():
		return o.parseLatency(bound)
	case o.Statistic != "":
		return fmt.Errorf("%s is one number; write it without .%s", o.Metric, o.Statistic)
	case row.WholeRun && o.Scope != "":
		return fmt.Errorf("%s describes the whole cluster; remove the scope %q", o.Metric, o.Scope)
	case row.Unit == metric.Share || o.Metric == metric.Goodput && strings.HasSuffix(bound, "%"):
		return o.parseShare(bound)
	case row.Unit == metric.PerSecond:
		return o.parseRate(bound)
	default:
		return o.parseNumber(bound, row.Unit)
	}
}

func (o *Objective) parseRate(bound string) error {
	var rate Rate
	err := rate.UnmarshalText([]byte(bound))
	o.Bound = float64(rate)
	o.Unit = metric.PerSecond
	return err
}

// parseNumber reads a bound that may be written with its unit or without.
func (o *Objective) parseNumber(bound, unit string) error {
	digits := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(bound, unit), unit))
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(number >= 0) || math.IsInf(number, 0) {
		return fmt.Errorf("%q is not a bound for %s; write a number, like 2.5", bound, o.Metric)
	}
	o.Bound, o.Unit = number, unit
	return nil
}

func (o *Objective) parseLatency(bound string) error {
	if o.Statistic == "median" {
		o.Statistic = "p50"
	}
	if _, isPercentile := o.Quantile(); !isPercentile && !slices.Contains([]string{"mean", "max", "good"}, o.Statistic) {
		return fmt.Errorf("%s needs a statistic; write %[1]s.p99 (or any percentile below 100), %[1]s.mean or %[1]s.max", o.Metric)
	}
	if o.Operator[0] != '<' {
		return fmt.Errorf("a latency takes an upper bound; write %s.%s<%s", o.Metric, o.Statistic, bound)
	}
	if o.Statistic == "good" && o.Metric == "session" {
		return fmt.Errorf("goodput counts requests, not sessions; write e2e.good<%s", bound)
	}
	var limit Duration
	err := limit.UnmarshalText([]byte(bound))
	o.Bound = float64(limit) / 1e6
	o.Unit = metric.Milliseconds
	return err
}

func (o *Objective) parseShare(bound string) error {
	share, unit, ok := splitUnit(bound)
	if unit == "%" {
		share /= 100
	}
	if !ok || unit != "" && unit != "%" || share < 0 || share > 1 {
		return fmt.Errorf("%q is not a share; write it like 1%% or 0.01", bound)
	}
	o.Bound, o.Unit = share, metric.Share
	return nil
}

// Quantile is 0.99 for p99. It reports false for a statistic that is no percentile.
func (o Objective) Quantile() (float64, bool) {
	digits, ok := strings.CutPrefix(o.Statistic, "p")
	percent, err := strconv.ParseFloat(digits, 64)
	return percent / 100, ok && err == nil && percent > 0 && percent < 100
}

// Holds reports whether a value, in the objective's unit, is within the bound.
func (o Objective) Holds(value float64) bool {
	if value == o.Bound {
		return strings.HasSuffix(o.Operator, "=")
	}
	return value < o.Bound == strings.HasPrefix(o.Operator, "<")
}

func (o Objective) String() string {
	text := o.Metric
	if o.Scope != "" {
		text = o.Scope + ":" + text
	}
	if o.Statistic != "" {
		text += "." + o.Statistic
	}
	switch o.Unit {
	case metric.Milliseconds:
		return text + o.Operator + Duration(o.Bound*1e6+0.5).String()
	case metric.Share:
		return text + o.Operator + strconv.FormatFloat(o.Bound*100, 'g', 12, 64) + "%"
	case metric.PerSecond:
		return text + o.Operator + Rate(o.Bound).String()
	}
	return text + o.Operator + strconv.FormatFloat(o.Bound, 'f', -1, 64)
}
