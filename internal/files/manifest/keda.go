package manifest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// PrometheusAddress is where the ScaledObjects look for Prometheus: the Service that its operator creates, in the usual namespace.
const PrometheusAddress = "http://prometheus-operated.monitoring.svc:9090"

// A Scaler is a pool's autoscaler, which is written as a KEDA ScaledObject.
type Scaler struct {
	Min, Max int
	// Target is for the sum of the Metrics on each replica: on average, or on the Busiest.
	Metrics []string
	Target  float64
	Busiest bool

	Interval, UpWindow, DownWindow time.Duration
	NeverDown                      bool
	MaxAdded, MaxRemoved           int // in one interval; 0 for no limit
}

// A scaledSpec has the fields of a ScaledObject's spec.
type scaledSpec struct {
	Target   *scaleTarget `yaml:"scaleTargetRef,omitempty"`
	Polling  int          `yaml:"pollingInterval,omitempty"`
	Min      int          `yaml:"minReplicaCount,omitempty"`
	Max      int          `yaml:"maxReplicaCount,omitempty"`
	Advanced *advanced    `yaml:"advanced,omitempty"`
	Triggers []trigger    `yaml:"triggers,omitempty"`
}

type scaleTarget struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Name       string `yaml:"name"`
}

type advanced struct {
	HPA struct {
		Behavior struct {
			Up   scalingRules `yaml:"scaleUp"`
			Down scalingRules `yaml:"scaleDown"`
		} `yaml:"behavior"`
	} `yaml:"horizontalPodAutoscalerConfig"`
}

type scalingRules struct {
	Window   int             `yaml:"stabilizationWindowSeconds"`
	Select   string          `yaml:"selectPolicy,omitempty"`
	Policies []scalingPolicy `yaml:"policies"`
}

type scalingPolicy struct {
	Type   string `yaml:"type"`
	Value  int    `yaml:"value"`
	Period int    `yaml:"periodSeconds"`
}

type trigger struct {
	Type       string            `yaml:"type"`
	MetricType string            `yaml:"metricType"`
	Metadata   map[string]string `yaml:"metadata"`
}

// seconds rounds up to whole seconds, within the most that Kubernetes takes.
func seconds(d time.Duration, most int) int { return min(int(math.Ceil(d.Seconds())), most) }

func (s *Scaler) rules(window time.Duration, step int) scalingRules {
	const longestWindow, longestPeriod = 3600, 1800
	if step == 0 {
		step = s.Max
	}
	return scalingRules{Window: seconds(window, longestWindow), Policies: []scalingPolicy{{"Pods", step, seconds(s.Interval, longestPeriod)}}}
}

func (s *Scaler) object(workload *object, pool string) object {
	name := workload.Metadata.Name
	rules := new(advanced)
	behavior := &rules.HPA.Behavior
	behavior.Up, behavior.Down = s.rules(s.UpWindow, s.MaxAdded), s.rules(s.DownWindow, s.MaxRemoved)
	if s.NeverDown {
		behavior.Down.Select = "Disabled"
	}
	return object{
		APIVersion: "keda.sh/v1alpha1", Kind: "ScaledObject", Metadata: metadata{Name: name, Annotations: map[string]string{poolAnnotation: pool}},
		Spec: &spec{scaledSpec: scaledSpec{
			Target: &scaleTarget{workload.APIVersion, workload.Kind, name}, Polling: seconds(s.Interval, math.MaxInt32),
			Min: s.Min, Max: s.Max, Advanced: rules, Triggers: []trigger{s.trigger(workload)},
		}},
	}
}

func (s *Scaler) trigger(workload *object) trigger {
	pods := workload.Metadata.Name + "-[a-z0-9]+-[a-z0-9]{5}"
	if workload.Spec.Group != nil { // Only the first pod of a replica serves metrics.
		pods = workload.Metadata.Name + "-[0-9]+"
	}
	var terms []string
	for _, metric := range s.Metrics {
		// An engine with several ranks has a series for each. Their requests add up, and their shares of KV do not.
		join := "sum"
		if !strings.Contains(metric, "num_") {
			join = "avg"
		}
		terms = append(terms, fmt.Sprintf(`%s by (pod) (%s{pod=~%q})`, join, metric, pods))
	}
	over, metricType := "sum", "AverageValue"
	if s.Busiest {
		over, metricType = "max", "Value"
	}
	return trigger{Type: "prometheus", MetricType: metricType, Metadata: map[string]string{
		"serverAddress": PrometheusAddress, "query": over + "(" + strings.Join(terms, " + ") + ")", "threshold": strconv.FormatFloat(s.Target, 'f', -1, 64),
	}}
}
