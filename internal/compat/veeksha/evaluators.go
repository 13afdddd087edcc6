package veeksha

import (
	"fmt"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/sigfig"
)

// A performance evaluator says which figures a run writes.
type performance struct {
	slos        []slo
	window      *windowOptions // nil if off
	streamEvery time.Duration  // 0 for never
}

func (c *config) evaluators(list compat.Section) {
	for _, evaluator := range itemsOrDefault(list) {
		switch kind := c.choice(evaluator.Key("type"), "performance", "accuracy_lmeval"); {
		case kind == "accuracy_lmeval":
			c.accuracy(evaluator)
		case c.performance != nil:
			evaluator.Failf("there is already a performance evaluator; give it all the SLOs")
		default:
			c.performance = &performance{slos: c.slos(evaluator.Key("slos")), window: c.decodeWindow(evaluator.Key("text_channel"))}
			if every := c.positive(evaluator.Key("stream_metrics_interval"), 5); get(c, evaluator.Key("stream_metrics"), true) {
				c.performance.streamEvery = clock.Seconds(every)
			}
		}
		for _, channel := range evaluator.Key("target_channels").Items() {
			channel.Choice("text", "text")
		}
	}
}

// An slo bounds a percentile of one of Veeksha's metrics, in seconds.
type slo struct {
	Name       string  `yaml:"name"`
	Metric     string  `yaml:"metric"`
	Percentile float64 `yaml:"percentile"`
	Value      float64 `yaml:"value"`
	Type       string  `yaml:"type"`
}

var nativeMetrics = map[string]string{"ttfc": "ttft", "tbc": "itl", "tpot": "tpot", "e2e": "e2e"}

func (c *config) slos(list compat.Section) []slo {
	slos := []slo{}
	for _, item := range list.Items() {
		s := slo{Type: item.Key("type").Choice("constant", "constant"), Percentile: compat.Read(item.Key("percentile"), 0.99), Value: compat.Read(item.Key("value"), 0.0)}
		s.Metric = strings.NewReplacer("ttft", "ttfc", "tbt", "tbc").Replace(item.Key("metric").Choice("ttfc", "ttfc", "tbc", "tpot", "e2e", "ttft", "tbt"))
		s.Name = compat.Read(item.Key("name"), s.key())
		if !(s.Percentile > 0 && s.Percentile <= 1) {
			item.Key("percentile").Failf("write a fraction above 0 and up to 1, such as 0.99")
		}
		if !(s.Value > 0) {
			item.Key("value").Failf("write the bound as seconds above 0")
		}
		slos = append(slos, s)
	}
	if !list.Given() {
		slos = []slo{{"P99 TTFC", "ttfc", 0.99, 0.5, "constant"}, {"P90 TBC", "tbc", 0.9, 0.05, "constant"}}
	}
	c.settings = append(c.settings, setting{list.Path(), slos})
	var objectives []string
	for _, s := range slos {
		objectives = append(objectives, fmt.Sprintf("%s.%s<=%s", nativeMetrics[s.Metric], strings.Replace(s.statistic(), "p100", "max", 1), compat.SecondsText(s.Value)))
	}
	c.Set(list, "slo", "["+strings.Join(objectives, ", ")+"]")
	return slos
}

func (s slo) statistic() string { return "p" + compat.Decimal(sigfig.Round(s.Percentile*100, 10)) }
func (s slo) key() string       { return s.Metric + "_" + s.statistic() }

// verdicts is slo_results.json.
type verdicts struct {
	AllMet  bool      `json:"all_slos_met"`
	Results []verdict `json:"results"`
}

type verdict struct {
	Met           bool     `json:"met"`
	Key           string   `json:"slo_metric_key"`
	Observed      *float64 `json:"observed_value"` // nil with no samples
	Threshold     float64  `json:"threshold"`
	Percentile    float64  `json:"percentile"`
	Metric        string   `json:"metric"`
	Name          string   `json:"name"`
	LowerIsBetter bool     `json:"lower_is_better"`
}

func judge(slos []slo, of map[string]compat.Samples) verdicts {
	all := verdicts{AllMet: true, Results: []verdict{}}
	for _, s := range slos {
		v := verdict{Key: s.key(), Threshold: s.Value, Percentile: s.Percentile, Metric: s.Metric, Name: s.Name, LowerIsBetter: true}
		if values := of[strings.Replace(s.Metric, "e2e", "end_to_end_latency", 1)]; len(values) > 0 {
			v.Observed = new(values.Quantile(s.Percentile))
			v.Met = *v.Observed <= s.Value
		}
		all.AllMet = all.AllMet && v.Met
		all.Results = append(all.Results, v)
	}
	return all
}
