package study

import (
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/traffic/trace"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// The knobs that a load is turned by.
const (
	ByRate        = "rate"
	ByConcurrency = "concurrency"
)

// A Load is a scenario's traffic as one number that can be turned up and down.
// Its clients keep their proportions, and a trace with times is replayed faster or slower.
type Load struct {
	Knob string
	// Level is the scenario's own, in sessions a second or open at once. It is 0 if it states none.
	Level float64
	// Min and Max bound the levels that a scenario can express.
	Min, Max float64
	// Shaped says that the traffic has a course in time of its own, so it is run as written.
	Shaped bool
	// CountsRequests says that a rate counts requests, even where a session has several.
	CountsRequests bool
	// TiedShare is the largest share of a timed trace's sessions that start at the same instant as the one before.
	TiedShare float64
	// Users says that the traffic is recorded users, each of whom is replaced by another on finishing.
	Users bool
	// Fixed names the clients that the knob does not reach.
	Fixed []string

	scenario *scenario.Scenario
	timed    map[string]bool // the clients that keep to a trace's times
}

// LoadOf reads the load of a valid scenario. With no knob, it is the rate unless the scenario has only a concurrency.
func LoadOf(s *scenario.Scenario, knob string) (*Load, error) {
	s = s.Clone()
	if len(s.Clients) == 0 {
		s.Clients = map[string]*scenario.Client{"default": scenario.Default[scenario.Client]()}
	}
	l := &Load{Knob: knob, scenario: s, timed: map[string]bool{}, Shaped: len(s.Stages) > 0}
	rates, slots := map[string]float64{}, map[string]float64{}
	rate, concurrency := 0.0, 0.0
	l.CountsRequests = !slices.ContainsFunc(clientsOf(s), func(c *scenario.Client) bool { return c.Arrival.Counts != "requests" })
	for _, name := range l.clients() {
		c := s.Clients[name]
		clientRate, err := l.rateOf(name)
		if err != nil {
			return nil, s.Locate(err)
		}
		rates[name] = clientRate
		slots[name] = float64(c.Concurrency)
		rate, concurrency = rate+clientRate, concurrency+float64(c.Concurrency)
		l.Shaped = l.Shaped || isShaped(c)
	}
	for _, stage := range s.Stages {
		rate, concurrency = max(rate, float64(stage.Rate)), max(concurrency, float64(stage.Concurrency))
	}
	if knob == "" {
		l.Knob = ByRate
		if rate == 0 && (concurrency > 0 || l.Users) {
			l.Knob = ByConcurrency
		}
	}
	levels := rates
	l.Level = rate
	l.Min = 1e-4
	l.Max = 1e6
	if l.Knob == ByConcurrency {
		levels = slots
		l.Level = concurrency
		l.Min = 1
		l.Max = 1e5
	}
	if l.Level == 0 && rate+concurrency > 0 {
		return nil, badinput.Errorf("this traffic has no %s to search over; give it one, or leave out --by", l.Knob)
	}
	for _, name := range l.clients() {
		if l.Level > 0 && levels[name] == 0 && len(s.Stages) == 0 {
			l.Fixed = append(l.Fixed, name)
		}
		if l.timed[name] && l.Knob == ByRate {
			perSpeed := l.Level / s.Clients[name].Replay().Speed
			l.Min = max(l.Min, perSpeed/1e3)
			l.Max = min(l.Max, perSpeed*1e5)
		}
	}
	return l, nil
}

func (l *Load) clients() []string { return slices.Sorted(maps.Keys(l.scenario.Clients)) }

func isShaped(c *scenario.Client) bool {
	return c.Trace != nil && !c.Trace.Wrap || len(c.Windows)+len(c.Spikes) > 0 || c.Diurnal != nil || c.Drain != nil || c.Ramp != nil ||
		c.MaxRequests+c.MaxSessions > 0 || c.OneSession
}

// rateOf is a client's stated rate, or else the highest of its windows, or the mean of its trace.
func (l *Load) rateOf(name string) (float64, error) {
	c := l.scenario.Clients[name]
	rate := float64(c.TotalRate())
	if rate > 0 || c.Arrival.Process == "asap" {
		return rate, nil
	}
	for _, w := range c.Windows {
		rate = max(rate, float64(w.Rate))
		if w.To > w.From {
			rate = max(rate, float64(w.Sessions)/time.Duration(w.To-w.From).Seconds())
		}
	}
	if rate > 0 || c.Trace == nil {
		return rate, nil
	}
	reader, err := trace.Open(c.Replay(), rng.Root(0), "")
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	if reader.HasUsers() {
		l.recycleUsers(c)
	}
	rate, tiedShare, err := traceRate(reader, c.Trace.File)
	l.TiedShare = max(l.TiedShare, tiedShare)
	l.timed[name] = rate > 0
	l.Shaped = l.Shaped || rate > 0
	return rate, err
}

// usersDuration is long enough for the contexts of coding agents to grow, and for a cache to fill.
const usersDuration = scenario.Duration(time.Hour)

// recycleUsers keeps the number of users constant until the end of the run. Their sessions last
// for hours, so a run that waited for them would mostly measure a load that is fading.
func (l *Load) recycleUsers(c *scenario.Client) {
	s := l.scenario
	l.Users = true
	c.Trace.Wrap = true
	if !Limited(s) && len(s.Stages) == 0 {
		s.Duration = s.Warmup + usersDuration
	}
	if s.Duration > 0 {
		s.Finish = "requests"
	}
}

// traceRate is the mean rate of a trace's sessions, or 0 if it has no times, and the share of them that are ties.
func traceRate(reader *trace.Reader, file string) (rate, tiedShare float64, err error) {
	if !reader.Timed() {
		return 0, 0, nil
	}
	var session workload.Session
	var first, previous time.Duration
	ties := 0
	for i := range reader.Len() {
		if err := reader.Next(&session); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, 0, err
		}
		if i == 0 {
			first = session.Start
		} else if session.Start == previous {
			ties++
		}
		previous = session.Start
	}
	if session.Start <= first {
		return 0, 0, badinput.At(file, 0, "", "all its sessions start at once, so it has no rate to scale; add trace.ignore_times=true and a rate or a concurrency")
	}
	return float64(reader.Len()-1) / (session.Start - first).Seconds(), float64(ties) / float64(reader.Len()), nil
}

// Seed is the scenario's own.
func (l *Load) Seed() int64 { return l.scenario.Seed }

// WithTiesSpread returns the same load with trace.spread set for each trace that keeps to its times.
func (l *Load) WithTiesSpread() *Load {
	spread := *l
	spread.scenario = l.scenario.Clone()
	spread.TiedShare = 0
	for name, c := range spread.scenario.Clients {
		if l.timed[name] {
			c.Trace.Spread = true
		}
	}
	return &spread
}

// Timed reports whether any client keeps to the times of a trace.
func (l *Load) Timed() bool { return slices.Contains(slices.Collect(maps.Values(l.timed)), true) }

// At returns a copy of the scenario at another level.
func (l *Load) At(level float64) *scenario.Scenario {
	s := l.scenario.Clone()
	factor := level / l.Level
	for name, c := range s.Clients {
		share := level / float64(len(s.Clients))
		switch {
		case l.Level == 0 && l.Knob == ByRate:
			c.Rate = scenario.Rate(share)
		case l.Level == 0:
			c.Concurrency = max(1, int(math.Round(share)))
		case l.Knob == ByConcurrency:
			c.Concurrency = scaledCount(c.Concurrency, factor)
		case factor == 1:
		case l.timed[name]:
			c.Trace.Speed, c.Speed = sigfig.Round(c.Replay().Speed*factor, exactDigits), 0
		default:
			c.Rate, c.UserRate = scaledRate(c.Rate, factor), scaledRate(c.UserRate, factor)
			for _, w := range c.Windows {
				w.Rate, w.Sessions = scaledRate(w.Rate, factor), scaledCount(w.Sessions, factor)
			}
		}
	}
	for _, stage := range s.Stages {
		if l.Knob == ByRate {
			stage.Rate = scaledRate(stage.Rate, factor)
		} else {
			stage.Concurrency = scaledCount(stage.Concurrency, factor)
		}
	}
	return s
}

// exactDigits drops only the noise of a division.
const exactDigits = 12

func scaledRate(r scenario.Rate, factor float64) scenario.Rate {
	if r == 0 {
		return 0
	}
	return scenario.Rate(sigfig.Round(float64(r)*factor, exactDigits))
}

func scaledCount(n int, factor float64) int {
	if n == 0 {
		return 0
	}
	return max(1, int(math.Round(float64(n)*factor)))
}
