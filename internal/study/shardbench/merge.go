package shardbench

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/client"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/result"
)

// A shardResults is the results folder of one shard.
type shardResults struct {
	*store.Results
	index int
	host  string
}

// Merged is the measurement of all the shards together.
type Merged struct {
	Summary *result.Summary
	Counts  *metrics.Collector

	bench *Bench
	parts []shardResults
}

// Merge joins the shards in the benchmark's folder and in some others. A shard
// that is missing or unfinished is no error: it makes the summary invalid.
func (b *Bench) Merge(others ...string) (*Merged, error) {
	m := &Merged{bench: b, Counts: metrics.NewCollector(b.Scenario), Summary: &result.Summary{Format: result.Format, Mode: kind, Warnings: []string{}}}
	if err := m.find(others); err != nil {
		return nil, err
	}
	var tally notice.Tally
	for _, p := range m.parts {
		counted, err := m.count(p)
		if err != nil {
			return nil, err
		}
		if !p.Complete {
			continue
		}
		// Notices that follow from a shard's own counts are made again from the merged counts.
		tally.Add(p.index, notFromCounts(p.Summary, counted)...)
		m.Summary.Overloaded = m.Summary.Overloaded || p.Summary.Overloaded && !counted.Overloaded
		m.Summary.Model = p.Summary.Model
	}
	s := m.Summary
	m.Counts.Report(s)
	m.describeServer()
	m.Counts.JudgeWholeRun(s)
	notice.Attach(s, m.invalidities()...)
	notice.Attach(s, byShard(&tally, b.Shards)...)
	return m, nil
}

// format1NothingMeasured is a sentence as the first release stored it. It is data, and must not be reworded.
const format1NothingMeasured = "No request was measured."

// notFromCounts returns the notices of a shard's summary that its histograms alone do not give.
func notFromCounts(saved, counted *result.Summary) notice.List {
	recounted := notice.Of(counted)
	return slices.DeleteFunc(notice.Of(saved), func(n notice.Notice) bool {
		if n.Code == "" { // The first release saved no codes.
			return n.Text == format1NothingMeasured || slices.Contains(counted.Warnings, n.Text)
		}
		return n.Code == notice.NothingMeasured || recounted.Has(n.Code)
	})
}

func (m *Merged) find(others []string) error {
	b := m.bench
	for _, dir := range others {
		if _, err := Open(dir); err != nil {
			return err
		}
		if err := b.batch.Join(filepath.Join(dir, shardsFolder)); err != nil {
			return err
		}
	}
	for index := range b.Shards {
		var found *shardResults
		for _, dir := range append([]string{b.Dir}, others...) {
			path := filepath.Join(dir, shardsFolder, strconv.Itoa(index))
			if !store.IsFolder(path) {
				continue
			}
			if found != nil {
				return badinput.At(path, 0, "", "shard %d/%d is also in %s; give each shard once", index, b.Shards, found.Dir)
			}
			results, err := store.Open(path)
			if err != nil {
				return err
			}
			found = &shardResults{results, index, readReadyFile(dir, index).Host}
		}
		if found != nil {
			m.parts = append(m.parts, *found)
		}
	}
	if len(m.parts) == 0 {
		return badinput.At(b.Dir, 0, "", "none of the %d shards has sent anything, so there is nothing to merge", b.Shards)
	}
	return nil
}

// count adds a shard's histograms, and returns the summary that they give alone.
func (m *Merged) count(p shardResults) (*result.Summary, error) {
	own := metrics.NewCollector(m.bench.Scenario)
	var err error
	if p.Complete {
		var state *metrics.State
		state, err = p.Counts()
		if err == nil {
			own.Merge(state)
		}
	} else {
		own, err = p.Recount(m.bench.Scenario)
	}
	if err != nil {
		return nil, err
	}
	m.Counts.Merge(own.State())
	counted := new(result.Summary)
	own.Report(counted)
	return counted, nil
}

// invalidities lists the reasons for which the shards do not add up to one measurement.
func (m *Merged) invalidities() notice.List {
	var tally notice.Tally
	invalid := func(index int, code, text string) {
		tally.Add(index, notice.Notice{Code: code, Level: notice.Invalid, Text: text})
	}
	count, first := m.bench.Shards, m.Summary.Server
	for index := range count {
		const lacking = ", so the server did not get the planned load."
		at := slices.IndexFunc(m.parts, func(p shardResults) bool { return p.index == index })
		if at < 0 {
			invalid(index, "shard-missing", "No results were found"+lacking)
			continue
		}
		switch s := m.parts[at].Summary; {
		case !m.parts[at].Complete || s.Server == nil:
			invalid(index, "shard-unfinished", "It was killed or is still running"+lacking)
		case s.Interrupted:
			m.Summary.Interrupted = true
			invalid(index, "shard-interrupted", "It was stopped early"+lacking)
		case s.Server.Start.Sub(first.Start).Abs() > time.Millisecond || s.Server.Salt != first.Salt:
			invalid(index, "shard-other-start", "It did not start with the others, so it is part of another measurement.")
		case s.Model != m.Summary.Model || s.Server.Text != first.Text || s.Server.CapField != first.CapField || s.Server.IgnoreEOS != first.IgnoreEOS:
			invalid(index, "shard-other-requests", "Its probe found another model or other request fields than the others', so it sent other requests.")
		}
	}
	notices := byShard(&tally, count)
	if m.Summary.Requests.Total == 0 {
		notices.Invalidf(notice.NothingMeasured, client.NothingMeasured)
	}
	return notices
}

// Records visits the requests of every shard, in the order in which they ended.
func (m *Merged) Records(ctx context.Context, visit func(*result.Record)) error {
	return store.Interleave(ctx, m.results(), visit)
}

func (m *Merged) results() (results []*store.Results) {
	for _, p := range m.parts {
		results = append(results, p.Results)
	}
	return results
}

// Save makes dir a results folder. It leaves alone one that holds this very measurement,
// and in the benchmark's own folder it replaces an earlier merge that had less to go on.
func (m *Merged) Save(ctx context.Context, dir string) error {
	earlier, _ := store.ReadSummary(filepath.Join(dir, store.SummaryFile)) // nil if there is none
	before, _ := json.Marshal(earlier)
	if now, _ := json.Marshal(m.Summary); slices.Equal(before, now) {
		return nil
	}
	if dir == m.bench.Dir && earlier != nil {
		if !m.supersedes(earlier) {
			return badinput.At(dir, 0, "", "this folder holds results that these shards alone do not give, which are kept; give every shard's folder, or another --out")
		}
		store.Unjoin(dir)
	}
	s := m.bench.Scenario.Clone()
	s.Server.StartAt = "" // so that the saved scenario can be run again
	return store.Join(ctx, dir, s, m.results(), m.Summary, m.Counts.State())
}

func (m *Merged) supersedes(earlier *result.Summary) bool {
	return earlier.Server != nil && slices.EqualFunc(earlier.Server.Shards, m.Summary.Server.Shards, func(before, now result.Shard) bool {
		return now.Requests >= before.Requests && (now.Status == "done" || before.Status != "done")
	})
}
