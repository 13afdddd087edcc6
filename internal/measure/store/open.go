package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const largestDocumentBytes = 1 << 30

// A document of more than manyObjects must average minBytesPerObject. Summaries and answers
// average over 100, while an empty object of 3 bytes can decode to a thousand.
const (
	manyObjects       = 200_000
	minBytesPerObject = 16
)

// Results is a results folder opened for reading.
type Results struct {
	Dir      string
	Scenario *scenario.Scenario
	Summary  *result.Summary
	// Complete is false if the run was killed. Its summary is then worked out from its records.
	Complete bool
	// Interruption, if set, is asked before each record is read, and its error ends the reading.
	Interruption func() error
}

// IsFolder reports whether path is a results folder.
func IsFolder(path string) bool {
	_, err := os.Stat(filepath.Join(path, RecordsFile))
	return err == nil
}

// IsOwnFile reports whether a results folder has a file of this name.
func IsOwnFile(name string) bool {
	return slices.Contains([]string{ScenarioFile, RecordsFile, SessionsFile, HistogramsFile, SeriesFile, SummaryFile}, name)
}

// Open reads a results folder, given by its own path or that of a file in it.
func Open(path string) (*Results, error) {
	r := &Results{Dir: path}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		r.Dir = filepath.Dir(path)
	}
	if !IsFolder(r.Dir) {
		return nil, badinput.At(path, 0, "", "this is not a results folder, which holds %s; make one with --out", RecordsFile)
	}
	var err error
	r.Scenario, err = scenario.Load(r.path(ScenarioFile))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(r.path(SummaryFile)); err != nil {
		return r, r.rebuildSummary()
	}
	r.Complete = true
	r.Summary, err = ReadSummary(r.path(SummaryFile))
	if err != nil {
		return nil, err
	}
	var series storedSeries
	if err := ReadJSON(r.path(SeriesFile), &series, seriesFormat); err != nil {
		return nil, err
	}
	r.Summary.Series = series.Series
	return r, nil
}

// ReadSummary reads a summary.json, or what --json printed.
func ReadSummary(path string) (*result.Summary, error) {
	summary := new(result.Summary)
	if err := ReadJSON(path, summary, result.Format); err != nil {
		return nil, err
	}
	if summary.Mode == "" {
		return nil, badinput.At(path, 0, "", "this is not the summary of a run or a bench")
	}
	return summary, nil
}

func (r *Results) path(name string) string { return filepath.Join(r.Dir, name) }

func (r *Results) rebuildSummary() error {
	collector, err := r.Recount(r.Scenario)
	if err != nil {
		return err
	}
	r.Summary = &result.Summary{Format: result.Format, Mode: "bench", Interrupted: true}
	if !r.Scenario.NamesModels() {
		r.Summary.Model = r.Scenario.Model
	}
	notice.Attach(r.Summary, notice.Notice{Code: "summary-missing", Level: notice.Warning, Text: "The run was killed, or its disk filled, before it wrote a summary, so these figures come from the records that reached the disk."})
	collector.Report(r.Summary)
	if r.Summary.Queue != nil { // only a simulation knows when a request was scheduled
		r.Summary.Mode = "run"
	}
	return nil
}

// Counts reads the histograms of a complete run.
func (r *Results) Counts() (*metrics.State, error) {
	state := new(metrics.State)
	// Unused histograms are stored as empty objects, so the limit of ReadJSON does not suit this file.
	text, err := textfile.ReadUpTo(r.path(HistogramsFile), largestDocumentBytes)
	if err != nil {
		return nil, err
	}
	if err := decodeJSON(r.path(HistogramsFile), text, state, metrics.StateFormat); err != nil {
		return nil, err
	}
	if !state.WellFormed() {
		return nil, badinput.At(r.path(HistogramsFile), 0, "", "the file is damaged")
	}
	return state, nil
}

// Recount counts the run again, judging it by the objectives of s.
func (r *Results) Recount(s *scenario.Scenario) (*metrics.Collector, error) {
	return r.RecountWatching(s, nil)
}

// RecountWatching is Recount that also shows each record to watch, unless that is nil.
func (r *Results) RecountWatching(s *scenario.Scenario, watch func(*result.Record)) (*metrics.Collector, error) {
	collector := metrics.NewCollector(s)
	if err := r.Records(func(record *result.Record) {
		collector.Group(record.Labels).Add(record)
		if watch != nil {
			watch(record)
		}
	}); err != nil {
		return nil, err
	}
	if r.Complete {
		counts, err := r.Counts()
		if err != nil {
			return nil, err
		}
		collector.MergeGaps(counts)
	}
	return collector, nil
}

// Records visits each record, in the order in which the requests ended. visit must not keep the pointer.
func (r *Results) Records(visit func(*result.Record)) error {
	file, err := textfile.Open(r.path(RecordsFile))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var record result.Record
	var damage error
	count := 0
	for {
		if r.Interruption != nil && r.Interruption() != nil {
			return r.Interruption()
		}
		line, err := file.NextLine()
		switch {
		case errors.Is(err, io.EOF) && !r.Complete:
			return nil // a killed run may stop within its last line
		case errors.Is(err, io.EOF):
			return cmp.Or(damage, r.checkCount(count))
		case err != nil:
			return err
		case len(bytes.TrimSpace(line)) == 0:
			continue
		case damage != nil:
			return damage
		}
		if err := parseRecord(line, &record); err != nil {
			damage = file.Errorf("", "cannot read this record: %v", err)
			continue
		}
		count++
		visit(&record)
	}
}

// checkCount notices records that were cut at a line's end. Those of a run that a full disk stopped are all there is.
func (r *Results) checkCount(count int) error {
	if want := r.Summary.Requests.Total + r.Summary.WarmupRequests; count < want && !r.Summary.Interrupted {
		return badinput.At(r.path(RecordsFile), 0, "", "it has %d records, and the summary counts %d; was the folder copied whole?", count, want)
	}
	return nil
}

// ReadJSON reads a document whose format field is at most newest.
func ReadJSON(path string, into any, newest int) error {
	text, err := textfile.ReadUpTo(path, largestDocumentBytes)
	if err != nil {
		return err
	}
	if objects := bytes.Count(text, []byte("{")); objects > max(manyObjects, len(text)/minBytesPerObject) {
		return badinput.At(path, 0, "", "it holds %d nearly empty objects, so it is not a saved result; give the file as loadline wrote it", objects)
	}
	return decodeJSON(path, text, into, newest)
}

func decodeJSON(path string, text []byte, into any, newest int) error {
	var header struct {
		Format int `json:"format"`
	}
	err := json.Unmarshal(text, &header)
	if err == nil {
		err = checkFormat(header.Format, newest)
	}
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return &badinput.Error{Source: path, Message: fmt.Sprintf("cannot read this file: %v", err)}
	}
	return nil
}
