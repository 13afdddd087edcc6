// Package store writes and reads a results folder.
package store

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/loadline/loadline/internal/atomicfile"
	"github.com/loadline/loadline/internal/badinput"
	"github.com/loadline/loadline/internal/metrics"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// The files of a results folder. The summary is written last, so a folder that has one is complete.
const (
	ScenarioFile   = "scenario.yaml"
	RecordsFile    = "records.jsonl"
	HistogramsFile = "histograms.json"
	SeriesFile     = "series.json"
	SummaryFile    = "summary.json"
)

const seriesFormat = 1

type storedSeries struct {
	Format int             `json:"format"`
	Series []result.Series `json:"series"`
}

// A Folder receives the results of a run as it goes.
type Folder struct {
	Dir     string
	file    *os.File
	records *bufio.Writer
	line    []byte
}

// Create takes a folder that holds no results yet, and saves the scenario in it.
func Create(dir string, s *scenario.Scenario) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, atomicfile.WriteError(dir, err)
	}
	taken := badinput.At(dir, 0, "", "this folder already holds results, which are kept; choose another --out, or remove it first")
	for _, name := range []string{SummaryFile, HistogramsFile, SeriesFile} {
		if atomicfile.Vacant(filepath.Join(dir, name)) != nil {
			return nil, taken
		}
	}
	// Creating the records file exclusively is what keeps two runs out of one folder.
	path := filepath.Join(dir, RecordsFile)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, taken
	} else if err != nil {
		return nil, atomicfile.WriteError(path, err)
	}
	if err := atomicfile.Create(filepath.Join(dir, ScenarioFile), atomicfile.Bytes(s.YAML())); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return &Folder{Dir: dir, file: file, records: bufio.NewWriterSize(file, 1<<16)}, nil
}

// Add appends a record. After one error, every later call returns it too.
func (f *Folder) Add(r *result.Record) error {
	f.line = appendRecord(f.line[:0], r)
	_, err := f.records.Write(f.line)
	return atomicfile.WriteError(f.file.Name(), err)
}

// Flush hands the records so far to the system, so that they outlive the process.
func (f *Folder) Flush() error { return atomicfile.WriteError(f.file.Name(), f.records.Flush()) }

// Close ends the records of a run that has no summary.
func (f *Folder) Close() error {
	return errors.Join(f.Flush(), atomicfile.WriteError(f.file.Name(), f.file.Close()))
}

// Finish ends the records, and saves the figures.
func (f *Folder) Finish(summary *result.Summary, counts *metrics.State) error {
	if err := f.Close(); err != nil {
		return err
	}
	for _, file := range []struct {
		name    string
		content atomicfile.Content
	}{
		{HistogramsFile, atomicfile.CompactJSON(counts)},
		{SeriesFile, atomicfile.CompactJSON(storedSeries{seriesFormat, summary.Series})},
		{SummaryFile, atomicfile.JSON(summary)},
	} {
		if err := atomicfile.Create(filepath.Join(f.Dir, file.name), file.content); err != nil {
			return err
		}
	}
	return nil
}
