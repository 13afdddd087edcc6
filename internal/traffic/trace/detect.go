package trace

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/measure/store"
)

// read recognises the format and loads every row.
func (l *loader) read() error {
	info, err := os.Stat(l.file)
	isFolder := err == nil && info.IsDir()
	if _, err := os.Stat(filepath.Join(l.file, store.SessionsFile)); isFolder && err == nil {
		l.file = filepath.Join(l.file, store.SessionsFile)
		isFolder = false
	}
	if isFolder || l.options.Pool > 0 {
		return l.readFiles(isFolder)
	}
	f, err := textfile.Open(l.file)
	if err != nil {
		return err
	}
	defer f.Close()
	head, err := f.Head()
	switch {
	case err != nil:
		return err
	case textfile.IsJSON(head):
		return l.finishObjects(l.readObjects(f))
	case isTraceV2Header(head):
		return l.readTraceV2Beside()
	}
	return l.readTable(f)
}

// An objectReader reads one JSON format.
type objectReader interface {
	object(line int, object gjson.Result) error
	finish() error
}

// readFiles reads a folder as the parts of one trace, or else samples pools of prompts.
func (l *loader) readFiles(isFolder bool) error {
	if !isFolder {
		return l.readPools([]string{l.file})
	}
	files, err := l.folderFiles()
	if err != nil {
		return err
	}
	if l.options.Pool > 0 || l.holdsPrompts(files[0]) {
		return l.readPools(files)
	}
	for _, l.file = range files {
		f, err := textfile.Open(l.file)
		if err != nil {
			return err
		}
		if err := errors.Join(l.readObjects(f), f.Close()); err != nil {
			return err
		}
	}
	l.file = l.options.File
	return l.finishObjects(nil)
}

// holdsPrompts reports whether a file begins with a bare prompt, which has no time or session.
func (l *loader) holdsPrompts(path string) bool {
	f, err := textfile.Open(path)
	if err != nil {
		return true // Reading it as a pool reports the error.
	}
	defer f.Close()
	raw, err := f.NextObject()
	if err != nil {
		return true
	}
	first := gjson.ParseBytes(raw)
	if checkValueCount(first.Raw) != nil {
		return false
	}
	var cells record
	newNaming(&l.options.Columns).readObject(&cells, first)
	return !isOTel(first) && !cells.has(timeField) && !cells.has(kindField) && slices.ContainsFunc(promptFields, cells.has)
}

// readObjects reads one file of JSON. The first object of the first file decides the format.
func (l *loader) readObjects(f *textfile.File) error {
	for {
		raw, err := f.NextObject()
		if err != nil {
			return l.endOfObjects(f, err)
		}
		object := gjson.Result{Type: gjson.JSON, Raw: string(raw)}
		if err := checkValueCount(object.Raw); err != nil {
			return f.Errorf("", "this object is too large: %v", err)
		}
		if l.objects == nil {
			l.objects = l.recognise(object)
		}
		if err := l.objects.object(f.Line(), object); err != nil {
			return err
		}
	}
}

// endOfObjects forgives the last line of a run that was killed while it wrote that line.
func (l *loader) endOfObjects(f *textfile.File, err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	line := f.Line()
	if l.format != recordedRun || !store.IsFolder(filepath.Dir(l.file)) {
		return err
	}
	saved, errOpening := store.Open(filepath.Dir(l.file))
	_, errAfter := f.NextLine()
	if errOpening != nil || saved.Complete && !saved.Summary.Interrupted || !errors.Is(errAfter, io.EOF) {
		return err
	}
	l.notices.Warnf("trace-cut-short", "the run was killed while it wrote line %d, so only the sessions before that are replayed.", line)
	return nil
}

func (l *loader) finishObjects(err error) error {
	if err != nil || l.objects == nil {
		return err
	}
	return l.objects.finish()
}

func (l *loader) recognise(first gjson.Result) objectReader {
	switch {
	case first.Get(sessionsVersionKey).Exists():
		return filtered{l, newRecordingReader(l)}
	case isOTel(first):
		return filtered{l, newSpanReader(l)}
	case isAgentSession(first):
		return filtered{l, newAgentReader(l)}
	}
	rows := newRowReader(l)
	rows.naming.readObject(&rows.cells, first)
	if list, isPage := rows.pageItems(first); isPage {
		first = list.Get("0")
		rows.naming.readObject(&rows.cells, first)
	}
	switch cells := &rows.cells; {
	case cells.has(newInputField), cells.has(documentField):
		l.format = "Veeksha JSONL"
	case rows.isBailian():
		l.format = "Bailian JSONL"
	case cells.has(hashesField), cells.has(inputField) && rows.isMooncake():
		l.format = "Mooncake JSONL"
	case cells.has(inputField), rows.isUncounted():
		l.format = logFormat(first)
	default:
		l.format = "JSONL of prompts"
	}
	return rows
}
