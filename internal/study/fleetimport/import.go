// Package fleetimport turns a running fleet's Prometheus metrics into a scenario and a profile,
// and tests how well these predict the time that they were not fitted on.
package fleetimport

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// Kind names this study.
const Kind study.Kind = "import"

// The files that an import writes beside its answer.
const (
	ScenarioFile = store.ScenarioFile
	PeakFile     = "peak.yaml"
	ProfileFile  = "profile.yaml"
)

// A Request asks for a scenario like the fleet that a Prometheus watches.
type Request struct {
	Query history.Query
	// Scenario holds what the user knows, such as the GPU and the router. It wins over the metrics.
	Scenario *scenario.Scenario
}

// A Result says what the metrics showed, and how well the simulation agrees with them.
type Result struct {
	study.Header
	Engine  string    `json:"engine"`
	Model   string    `json:"model,omitempty"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	WindowS float64   `json:"window_s"`

	Requests     int     `json:"requests"`
	RatePerS     float64 `json:"rate_per_s"`
	PeakRatePerS float64 `json:"peak_rate_per_s"`
	InputTokens  float64 `json:"mean_input_tokens"`
	OutputTokens float64 `json:"mean_output_tokens"`
	HitRate      float64 `json:"hit_rate"`
	// Replicas is their number at the peak. With separate pools it counts the decode replicas.
	Replicas        int       `json:"replicas"`
	PrefillReplicas int       `json:"prefill_replicas,omitempty"`
	Rates           []float64 `json:"window_rates_per_s"`

	// Settings are those of the cluster that the metrics gave, and Unknowns what they cannot tell.
	Settings []Setting `json:"settings"`
	Unknowns []Unknown `json:"unknowns"`
	// Backtest is absent if the fleet could not be simulated, or no window suits one.
	Backtest *Backtest `json:"backtest,omitempty"`
	Files    []string  `json:"files"`
}

// An importer is the state of one import.
type importer struct {
	*Result
	env     study.Env
	history *history.History
	total   history.Window
	// fleet is the user's scenario with the settings that the metrics add, and no traffic. client has the user's keys of traffic.
	fleet  *scenario.Scenario
	client *scenario.Client
	stated map[string]bool // by the last key of each path
	// limits is nil if the fleet cannot be simulated.
	limits  *engineLimits
	profile *profile.Profile // nil if none was fitted
}

// Run implements study.Request. The answer is a *Result. It writes its files in env.Out.
func (q Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	return study.Keep(env, Kind, func() (*Result, error) {
		im, err := newImporter(q.Scenario, env)
		if err != nil {
			return nil, err
		}
		if err := im.placePrefix(q.Scenario); err != nil {
			return nil, err
		}
		for _, name := range []string{ScenarioFile, PeakFile, ProfileFile} {
			if err := atomicfile.Ready(filepath.Join(env.Out, name)); err != nil {
				return nil, err
			}
		}
		env.Reportf("Reading the metrics")
		q.Query.Model = q.Scenario.Model
		im.history, err = history.Read(ctx, q.Query)
		if err != nil {
			return nil, err
		}
		im.describeLoad()
		im.checkPrefix()
		if err := im.describeCluster(); err != nil {
			return nil, err
		}
		if err := im.calibrateAndTest(ctx); err != nil {
			return nil, err
		}
		im.listUnknowns()
		return im.Result, im.writeFiles(q.Scenario.SLO)
	})
}

func (im *importer) describeLoad() {
	h := im.history
	im.total = h.Total()
	im.Result = &Result{
		Header: study.NewHeader(Kind, h.Notices...), Engine: h.Engine, Model: h.Model,
		From: h.From.UTC(), To: h.From.Add(time.Duration(len(h.Windows)) * h.Window).UTC(), WindowS: h.Window.Seconds(),
		Requests: int(math.Round(im.total.Finished)), InputTokens: im.total.Input.Mean(), OutputTokens: im.total.Output.Mean(),
		HitRate: im.total.HitRate(), Rates: h.Rates(), Settings: []Setting{}, Files: []string{},
	}
	for _, rate := range im.Rates {
		im.RatePerS += rate / float64(len(im.Rates))
	}
	for _, level := range levelsOf(im.Rates, h.Window) {
		im.PeakRatePerS = max(im.PeakRatePerS, level.rate)
	}
}

// clientKeys are the keys of traffic that a user may state. The metrics give the rest.
var clientKeys = []string{"arrival", "input", "output", "prefix", "max_output"}

func newImporter(s *scenario.Scenario, env study.Env) (*importer, error) {
	if err := study.CheckOneModel(s, "import"); err != nil {
		return nil, err
	}
	im := &importer{env: env, fleet: study.WithoutWorkload(s), stated: map[string]bool{}}
	im.client = cmp.Or(s.Clone().Clients["default"], scenario.Default[scenario.Client]())
	for _, setting := range s.Settings() {
		if setting.Origin == "default" {
			continue
		}
		keys := strings.Split(setting.Path, ".")
		isLoad := slices.Contains([]string{"requests", "sessions", "duration", "warmup", "stages"}, keys[0])
		if isLoad || keys[0] == "clients" && (len(keys) < 3 || keys[1] != "default" || !slices.Contains(clientKeys, keys[2])) {
			return nil, badinput.At(setting.Origin, 0, setting.Path, "the traffic comes from the metrics, and import takes only %s; "+
				"give this to the command that runs the scenario", strings.Join(clientKeys, ", "))
		}
		im.stated[keys[len(keys)-1]] = true
		im.stated[keys[min(len(keys)-1, 2)]] = true
		im.stated[keys[min(len(keys)-1, 1)]] = true
	}
	if len(s.Cluster.Pools) > 1 {
		return nil, s.Locate(badinput.Field(&s.Cluster.Pools, "import finds the pools itself; describe one replica"))
	}
	return im, nil
}
