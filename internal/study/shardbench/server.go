package shardbench

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/result"
)

// describeServer adds up what the shards counted. The server's own metrics are not
// added: each shard read the same ones, and the one that ran longest saw the most.
func (m *Merged) describeServer() {
	server := &result.Server{Endpoint: m.bench.Scenario.Server.API()}
	shards := make([]result.Shard, m.bench.Shards)
	for index := range shards {
		shards[index] = result.Shard{Index: index, Status: "missing"}
	}
	var described []*result.Summary
	for _, p := range m.parts {
		shard := &shards[p.index]
		shard.Status = "unfinished"
		shard.Host = p.host
		shard.Requests = p.Summary.Requests.Total
		shard.Lateness = p.Summary.Lateness
		if own := p.Summary.Server; own != nil {
			described = append(described, p.Summary)
			shard.WorstLagMs = &own.WorstLagMs
		}
		if p.Complete && !p.Summary.Interrupted {
			shard.Status = "done"
		}
	}
	if len(described) > 0 {
		server = combine(described)
		m.addServerSeries(slices.MaxFunc(described, byScrapes))
		if seconds := m.Summary.DurationS; server.Texts != nil && seconds > 0 {
			count := server.Texts.Count
			server.Texts = &result.Texts{Count: count, PerS: float64(count) / seconds, TokensPerS: float64(m.Summary.Tokens.Input) / seconds}
		}
		if energy := described[0].Energy; energy != nil { // every shard read the same GPUs
			m.Summary.Energy = metric.NewEnergy(energy.MeanWatts, &m.Summary.Figures)
		}
	}
	server.Shards, m.Summary.Server = shards, server
}

func byScrapes(a, b *result.Summary) int { return scrapes(a) - scrapes(b) }

func scrapes(s *result.Summary) int {
	if s.Server.Metrics == nil {
		return 0
	}
	return s.Server.Metrics.Scrapes
}

func combine(summaries []*result.Summary) *result.Server {
	all := *summaries[0].Server
	all.CountedBy = map[result.Counter]int{}
	all.Input = nil
	all.Output = nil
	all.Cached = nil
	all.TokensPerChunk = 0
	all.Texts, all.Structured = nil, nil
	if longest := slices.MaxFunc(summaries, byScrapes).Server.Metrics; longest != nil {
		all.Metrics = new(*longest)
	}
	var tokens, chunks float64
	for _, s := range summaries {
		own := s.Server
		for counter, n := range own.CountedBy {
			all.CountedBy[counter] += n
		}
		all.Input = sum(all.Input, own.Input)
		all.Output = sum(all.Output, own.Output)
		all.Cached = sum(all.Cached, own.Cached)
		all.Texts = sumTexts(all.Texts, own.Texts)
		all.Structured = sumStructured(all.Structured, own.Structured)
		all.WorstLagMs = max(all.WorstLagMs, own.WorstLagMs)
		if own.TokensPerChunk > 0 {
			tokens += float64(s.Tokens.Output)
			chunks += float64(s.Tokens.Output) / own.TokensPerChunk
			all.TokensPerChunk = tokens / chunks
		}
		if seen, peaks := own.Metrics, all.Metrics; seen != nil {
			peaks.PeakRunning = higher(peaks.PeakRunning, seen.PeakRunning)
			peaks.PeakWaiting = higher(peaks.PeakWaiting, seen.PeakWaiting)
			peaks.PeakKVUsage = higher(peaks.PeakKVUsage, seen.PeakKVUsage)
		}
	}
	return &all
}

func sum(a, b *result.Lengths) *result.Lengths {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &result.Lengths{Planned: a.Planned + b.Planned, Observed: a.Observed + b.Observed, Requests: a.Requests + b.Requests, Differing: a.Differing + b.Differing}
}

// sumTexts leaves the rates to be worked out over the whole run.
func sumTexts(a, b *result.Texts) *result.Texts {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &result.Texts{Count: a.Count + b.Count}
}

func sumStructured(a, b *result.Structured) *result.Structured {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &result.Structured{Checked: a.Checked + b.Checked, ToolCalls: a.ToolCalls + b.ToolCalls, Malformed: a.Malformed + b.Malformed, CutOff: a.CutOff + b.CutOff}
}

func higher(a, b *float64) *float64 {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

// addServerSeries takes from one shard the series that do not follow from requests.
func (m *Merged) addServerSeries(from *result.Summary) {
	for _, series := range from.Series {
		if !slices.ContainsFunc(m.Summary.Series, func(s result.Series) bool { return s.Name == series.Name }) {
			m.Summary.Series = append(m.Summary.Series, series)
		}
	}
}
