package blis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/schema"
)

// A spec is a workload spec with its shorthands expanded. It marshals as version 2.
type spec struct {
	Version       string             `yaml:"version"`
	Seed          *int64             `yaml:"seed,omitempty"`
	Category      string             `yaml:"category,omitempty"`
	AggregateRate float64            `yaml:"aggregate_rate"` // 0 when every window has a rate of its own
	NumRequests   int                `yaml:"num_requests,omitempty"`
	HorizonUs     int64              `yaml:"horizon,omitempty"`
	Clients       []*client          `yaml:"clients,omitempty"`
	Cohorts       []*client          `yaml:"cohorts,omitempty"`
	Goodput       map[string]targets `yaml:"goodput_slo_targets,omitempty"`
}

// A client is also a cohort, if it has a population.
type client struct {
	ID           string  `yaml:"id"`
	Population   int     `yaml:"population,omitempty"`
	Tenant       string  `yaml:"tenant_id,omitempty"`
	Class        string  `yaml:"slo_class,omitempty"`
	Model        string  `yaml:"model,omitempty"`
	Adapter      string  `yaml:"adapter,omitempty"`
	RateFraction float64 `yaml:"rate_fraction,omitempty"`
	Concurrency  int     `yaml:"concurrency,omitempty"`
	ThinkUs      int64   `yaml:"think_time_us,omitempty"`

	Arrival       arrival       `yaml:"arrival"`
	Input         *distribution `yaml:"input_distribution,omitempty"`
	Output        *distribution `yaml:"output_distribution,omitempty"`
	PrefixGroup   string        `yaml:"prefix_group,omitempty"`
	PrefixLength  int           `yaml:"prefix_length,omitempty"`
	PrefixSharing string        `yaml:"prefix_sharing,omitempty"`
	Multimodal    *multimodal   `yaml:"multimodal,omitempty"`
	Reasoning     *reasoning    `yaml:"reasoning,omitempty"`

	Streaming   *bool    `yaml:"streaming,omitempty"`
	ClosedLoop  *bool    `yaml:"closed_loop,omitempty"`
	TimeoutUs   *int64   `yaml:"timeout,omitempty"`
	SLOTargetUs int64    `yaml:"slo_target_us,omitempty"`
	Network     *network `yaml:"network,omitempty"`

	Lifecycle lifecycle `yaml:"lifecycle,omitempty"`
	Diurnal   *diurnal  `yaml:"diurnal,omitempty"`
	Spike     *spike    `yaml:"spike,omitempty"`
	Drain     *drain    `yaml:"drain,omitempty"`
}

type multimodal struct {
	Text       *distribution `yaml:"text_distribution,omitempty"`
	Image      *distribution `yaml:"image_distribution,omitempty"`
	ImageCount *distribution `yaml:"image_count_distribution,omitempty"`
	Audio      *distribution `yaml:"audio_distribution,omitempty"`
	AudioCount *distribution `yaml:"audio_count_distribution,omitempty"`
	Video      *distribution `yaml:"video_distribution,omitempty"`
	VideoCount *distribution `yaml:"video_count_distribution,omitempty"`
}

type reasoning struct {
	Ratio     *distribution `yaml:"reason_ratio_distribution,omitempty"`
	MultiTurn *multiTurn    `yaml:"multi_turn,omitempty"`
}

type multiTurn struct {
	MaxRounds     int    `yaml:"max_rounds"`
	ThinkUs       int64  `yaml:"think_time_us"`
	ContextGrowth string `yaml:"context_growth,omitempty"`
	SingleSession bool   `yaml:"single_session,omitempty"`
}

type network struct {
	RTTMs         float64 `yaml:"rtt_ms"`
	BandwidthMbps float64 `yaml:"bandwidth_mbps,omitempty"`
}

type lifecycle struct {
	Windows []window `yaml:"windows"`
}

type window struct {
	StartUs   int64         `yaml:"start_us"`
	EndUs     int64         `yaml:"end_us"`
	TraceRate *float64      `yaml:"trace_rate,omitempty"`
	Arrival   *arrival      `yaml:"arrival,omitempty"`
	Input     *distribution `yaml:"input_distribution,omitempty"`
	Output    *distribution `yaml:"output_distribution,omitempty"`
}

type diurnal struct {
	PeakHour int     `yaml:"peak_hour"`
	Ratio    float64 `yaml:"peak_to_trough_ratio"`
}

type spike struct {
	StartUs    int64    `yaml:"start_time_us"`
	DurationUs int64    `yaml:"duration_us"`
	TraceRate  *float64 `yaml:"trace_rate,omitempty"`
}

type drain struct {
	StartUs int64 `yaml:"start_time_us"`
	RampUs  int64 `yaml:"ramp_duration_us"`
}

const maxClients = 10_000

var (
	classes    = []string{"critical", "standard", "batch", "sheddable", "background"}
	oldClasses = map[string]string{"realtime": "critical", "interactive": "standard"}
)

func (w *spec) all() []*client { return slices.Concat(w.Clients, w.Cohorts) }

func (c *client) multiTurn() *multiTurn {
	if c.Reasoning == nil {
		return nil
	}
	return c.Reasoning.MultiTurn
}

func isSpec(file *schema.Node) bool {
	if hasAny(file, "cohorts", "inference_perf", "servegen_data", "aggregate_rate") {
		return true
	}
	clients := file.Child("clients")
	return clients != nil && clients.Kind == schema.List && slices.ContainsFunc(clients.Children, func(c *schema.Node) bool {
		return hasAny(c, "id", "rate_fraction", "input_distribution", "output_distribution")
	})
}

func hasAny(mapping *schema.Node, keys ...string) bool {
	return mapping != nil && slices.ContainsFunc(keys, func(key string) bool { return mapping.Child(key) != nil })
}

func readSpec(d *compat.Draft, file compat.Section) *spec {
	version := compat.Read(file.Key("version"), "")
	w := &spec{
		Version:       "2",
		Seed:          optional(file.Key("seed"), func(s compat.Section) int64 { return compat.Read[int64](s, 0) }),
		Category:      file.Key("category").Choice("", "", "language", "multimodal", "reasoning"),
		AggregateRate: compat.Within(file.Key("aggregate_rate"), 0.0, 0, maxRate),
		NumRequests:   count(file.Key("num_requests"), 0),
		HorizonUs:     readHorizon(file.Key("horizon"), 0),
		Goodput:       readTargets(file.Key("goodput_slo_targets")),
	}
	clients, cohorts := file.Key("clients").Items(), file.Key("cohorts").Items()
	r := clientReader{draft: d, oldNames: version == "" || version == "1", alone: len(clients)+len(cohorts) == 1}
	for _, item := range clients {
		w.Clients = append(w.Clients, r.client(item))
	}
	for _, item := range cohorts {
		w.Cohorts = append(w.Cohorts, r.cohort(item))
	}
	w.checkClasses(slices.Concat(clients, cohorts))

	perf, servegen := file.Key("inference_perf"), file.Key("servegen_data")
	switch written := len(w.all()); {
	case perf.Given() && (written > 0 || servegen.Given()), servegen.Given() && written > 0:
		file.Failf("a spec has one of clients and cohorts, inference_perf and servegen_data; remove the others")
	case perf.Given():
		w.expandInferencePerf(perf)
	case servegen.Given():
		w.expandServeGen(d, readServeGenKeys(servegen))
	case written == 0:
		file.Failf("this is not a workload spec, which has clients, cohorts, inference_perf or servegen_data")
	case written > maxClients:
		file.Failf("a spec has at most %d clients and cohorts; use a cohort for many that are alike", maxClients)
	}
	if (perf.Given() || servegen.Given()) && w.AggregateRate > 0 {
		file.Key("aggregate_rate").Ignore("each stage or period has its own rate")
		w.AggregateRate = 0
	}
	return w
}

// readHorizon gives 0 for none, which BLIS also writes as the largest integer.
func readHorizon(s compat.Section, fallback int64) int64 {
	if us := compat.Within(s, float64(fallback), 0, 1e19); us <= maxMicros {
		return int64(us)
	}
	return 0
}

func (w *spec) checkClasses(places []compat.Section) {
	all := w.all()
	with, without := slices.IndexFunc(all, func(c *client) bool { return c.Class != "" }), slices.IndexFunc(all, func(c *client) bool { return c.Class == "" })
	if with >= 0 && without >= 0 {
		places[without].Failf("%q has no slo_class, but %q has one; give one to all or to none, such as slo_class: standard", all[without].ID, all[with].ID)
	}
}

type clientReader struct {
	draft    *compat.Draft
	oldNames bool // of classes, as in version 1
	alone    bool
}

func (r clientReader) client(s compat.Section) *client {
	c := r.common(s)
	c.Concurrency = compat.Within(s.Key("concurrency"), 0, 0, 10_000_000)
	if c.Concurrency == 0 {
		r.readFraction(c, s)
	} else if amount(s.Key("rate_fraction"), 0) > 0 {
		s.Key("rate_fraction").Failf("a client has a rate_fraction or a concurrency; remove one")
	}
	c.ThinkUs = micros(s.Key("think_time_us"), 0)
	if c.ThinkUs > 0 && c.Concurrency == 0 {
		s.Key("think_time_us").Ignore("the client has no concurrency; the pause between rounds is reasoning.multi_turn.think_time_us")
	}
	if life := s.Key("lifecycle"); life.Given() {
		for _, item := range life.Key("windows").Items() {
			c.Lifecycle.Windows = append(c.Lifecycle.Windows, readWindow(item))
		}
		if len(c.Lifecycle.Windows) == 0 {
			life.Failf("list its windows, such as windows: [{start_us: 0, end_us: 60000000}]")
		}
	}
	return c
}

func (r clientReader) cohort(s compat.Section) *client {
	c := r.common(s)
	r.readFraction(c, s)
	c.Population = compat.Within(required(s.Key("population")), 1, 1, 10_000_000)
	c.PrefixSharing = s.Key("prefix_sharing").Choice("", "", "shared", "per_member")
	if c.PrefixSharing == "per_member" && c.PrefixGroup == "" {
		s.Key("prefix_sharing").Failf("per_member needs a prefix_group")
	}
	c.Diurnal = optional(s.Key("diurnal"), func(s compat.Section) diurnal {
		return diurnal{compat.Within(s.Key("peak_hour"), 0, 0, 23), compat.Within(required(s.Key("peak_to_trough_ratio")), 1, 1, 1e6)}
	})
	c.Spike = optional(s.Key("spike"), func(s compat.Section) spike {
		return spike{micros(s.Key("start_time_us"), 0), compat.Within[int64](required(s.Key("duration_us")), 1, 1, maxMicros), readTraceRate(s)}
	})
	c.Drain = optional(s.Key("drain"), func(s compat.Section) drain {
		return drain{micros(s.Key("start_time_us"), 0), compat.Within[int64](required(s.Key("ramp_duration_us")), 1, 1, maxMicros)}
	})
	return c
}

func (r clientReader) readFraction(c *client, s compat.Section) {
	fraction := s.Key("rate_fraction")
	if !fraction.Given() && !r.alone {
		fraction.Failf("give each client its share of the aggregate_rate, or a concurrency")
	}
	c.RateFraction = positive(fraction, 1)
}

func (r clientReader) common(s compat.Section) *client {
	flag := func(s compat.Section) bool { return compat.Read(s, false) }
	c := &client{
		ID: cmp.Or(compat.Read(s.Key("id"), ""), "client"), Tenant: compat.Read(s.Key("tenant_id"), ""), Class: r.class(s.Key("slo_class")), Model: compat.Read(s.Key("model"), ""),
		Adapter: compat.Read(s.Key("adapter"), ""), Arrival: readArrival(s.Key("arrival")),
		Input: optional(s.Key("input_distribution"), readDistribution), Output: optional(s.Key("output_distribution"), readDistribution),
		PrefixGroup: compat.Read(s.Key("prefix_group"), ""), PrefixLength: compat.Within(s.Key("prefix_length"), 0, 0, maxTokens),
		Multimodal: optional(s.Key("multimodal"), readMultimodal), Reasoning: optional(s.Key("reasoning"), readReasoning),
		Streaming: optional(s.Key("streaming"), flag), ClosedLoop: optional(s.Key("closed_loop"), flag),
		TimeoutUs:   optional(s.Key("timeout"), func(s compat.Section) int64 { return micros(s, 0) }),
		SLOTargetUs: micros(s.Key("slo_target_us"), 0),
		Network: optional(s.Key("network"), func(s compat.Section) network {
			return network{compat.Within(s.Key("rtt_ms"), 0, 0, 1e9), amount(s.Key("bandwidth_mbps"), 0)}
		}),
	}
	if c.Multimodal != nil {
		s.Key("input_distribution").Ignore("multimodal gives the prompt")
	}
	return c
}

func (r clientReader) class(s compat.Section) string {
	name := compat.Read(s, "")
	if renamed := oldClasses[name]; renamed != "" && r.oldNames {
		r.draft.Warnf("old-name", "%s: %s is version 1's name for %s.", s.Place(), name, renamed)
		return renamed
	} else if renamed != "" {
		s.Failf("%s is version 1's name; write %s", name, renamed)
	}
	return s.Choice("", append([]string{""}, classes...)...)
}

func readTraceRate(s compat.Section) *float64 {
	return optional(s.Key("trace_rate"), func(s compat.Section) float64 { return compat.Within(s, 0.0, 0, maxRate) })
}

func readWindow(s compat.Section) window {
	w := window{
		StartUs: micros(s.Key("start_us"), 0), EndUs: micros(required(s.Key("end_us")), 0), TraceRate: readTraceRate(s),
		Arrival: optional(s.Key("arrival"), readArrival),
		Input:   optional(s.Key("input_distribution"), readDistribution), Output: optional(s.Key("output_distribution"), readDistribution),
	}
	if w.EndUs <= w.StartUs {
		s.Key("end_us").Failf("the window ends at %d, which is not after it starts at %d", w.EndUs, w.StartUs)
	}
	return w
}

func readMultimodal(s compat.Section) multimodal {
	modality := func(name string) (tokens, count *distribution) {
		each, many := s.Key(name+"_distribution"), s.Key(name+"_count_distribution")
		if each.Given() != many.Given() {
			each.Ignore(fmt.Sprintf("there is no %s_count_distribution", name))
			many.Ignore(fmt.Sprintf("there is no %s_distribution", name))
			return nil, nil
		}
		return optional(each, readDistribution), optional(many, readDistribution)
	}
	m := multimodal{Text: optional(s.Key("text_distribution"), readDistribution)}
	m.Image, m.ImageCount = modality("image")
	m.Audio, m.AudioCount = modality("audio")
	m.Video, m.VideoCount = modality("video")
	if cmp.Or(m.Text, m.Image, m.Audio, m.Video) == nil {
		s.Failf("this gives no tokens; add a text_distribution")
	}
	return m
}

func readReasoning(s compat.Section) reasoning {
	return reasoning{
		Ratio: optional(s.Key("reason_ratio_distribution"), readDistribution),
		MultiTurn: optional(s.Key("multi_turn"), func(s compat.Section) multiTurn {
			return multiTurn{
				MaxRounds: compat.Within(required(s.Key("max_rounds")), 1, 1, maxCount), ThinkUs: micros(s.Key("think_time_us"), 0),
				ContextGrowth: s.Key("context_growth").Choice("", "", "accumulate"), SingleSession: compat.Read(s.Key("single_session"), false),
			}
		}),
	}
}
