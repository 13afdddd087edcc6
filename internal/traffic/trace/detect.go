package trace

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/measure/store"
)

// read recognises the format and loads every row.
func (l *loader) read() error {
	info, err := os.Stat(l.file)
	isFolder := err == nil && info.IsDir()
	if _, err := os.Stat(filepath.Join(l.file, store.SessionsFile)); isFolder && err == nil {
		l.file, isFolder = filepath.Join(l.file, store.SessionsFile), false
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

// filtered applies trace.where to the objects of a format.
type filtered struct {
	loader *loader
	objectReader
}

func (f filtered) object(line int, object gjson.Result) error {
	if !f.loader.wantedObject(object) {
		return nil
	}
	return f.objectReader.object(line, object)
}

func (r *rowReader) object(line int, object gjson.Result) error {
	r.line = line
	r.naming.readObject(&r.cells, object)
	list, isPage := r.pageItems(object)
	if !isPage {
		return r.readWanted(object)
	}
	line += strings.Count(object.Raw[:max(0, strings.Index(object.Raw, list.Raw))], "\n")
	offset := 0
	for _, item := range items(list) {
		skipped := strings.Index(list.Raw[offset:], item.Raw)
		r.line = line + strings.Count(list.Raw[offset:offset+skipped], "\n")
		line, offset = r.line+strings.Count(item.Raw, "\n"), offset+skipped+len(item.Raw)
		r.naming.readObject(&r.cells, item)
		if err := r.readWanted(item); err != nil {
			return err
		}
	}
	return nil
}

// readWanted reads the current cells, which hold the object, if trace.where keeps it.
func (r *rowReader) readWanted(object gjson.Result) error {
	if !r.wantedObject(object) {
		return nil
	}
	if r.format == rowsOfLengths && r.rows == 0 && r.uncounted.rows > 0 { // A log may open with other events.
		r.format = logFormat(object)
	}
	return r.readRow()
}

func (l *loader) wantedObject(object gjson.Result) bool {
	return l.wanted(func(column string) string { return whereValue(object, column) })
}

// wanted applies trace.where to a row.
func (l *loader) wanted(valueOf func(column string) string) bool {
	if l.format == recordedRun && l.rows == 0 && valueOf(sessionsVersionKey) != "" {
		return true
	}
	for column, value := range l.options.Where {
		if valueOf(column) != value {
			return false
		}
	}
	return true
}

func whereValue(object gjson.Result, column string) string {
	if value := firstOf(object, column); value.Exists() {
		return value.String()
	}
	return object.Get(column).String()
}

// wantedRows returns trace.where as a test of a table's current row.
func (l *loader) wantedRows(t *textfile.Table) func() bool {
	columns := map[string]textfile.Column{}
	for _, name := range slices.Sorted(maps.Keys(l.options.Where)) {
		columns[name] = t.Require(name)
	}
	valueOf := func(name string) string { return t.Text(columns[name]) }
	return func() bool { return l.wanted(valueOf) }
}

func (l *loader) readTable(f *textfile.File) error {
	r := newRowReader(l)
	t, err := f.Table(r.naming.known()...)
	if err != nil {
		return err
	}
	if isTraceV2(t) {
		return l.readTraceV2(t)
	}
	r.isTable = true
	r.decimal = t.Decimal
	r.times.decimal = t.Decimal
	columns := r.naming.columns(t)
	if err := r.checkHeader(t, columns); err != nil {
		return err
	}
	fields := slices.Sorted(maps.Keys(columns))
	wrapped := slices.DeleteFunc(slices.Clone(t.Header), func(name string) bool { return !r.naming.meaningOf(name).wraps })
	for _, f := range fields {
		name := t.Header[columns[f]]
		r.cells[f] = cell{name: name, rank: r.naming.meaningOf(name).rank, isText: true}
	}
	named, positions := r.cells, make([]textfile.Column, len(fields))
	for i, f := range fields {
		positions[i] = columns[f]
	}
	for wanted := l.wantedRows(t); t.Next(); {
		if !wanted() {
			continue
		}
		r.line = t.Line()
		if named[turnsField].name != "" || named[callsField].name != "" || len(wrapped) > 0 { // whose items overwrite the cells
			r.cells = named
		}
		for i, f := range fields {
			r.cells[f].text = t.Text(positions[i])
			r.check(f, checkValueCount(r.cells[f].text))
		}
		for _, name := range wrapped {
			text := t.Text(t.Column(name))
			if strings.HasPrefix(text, "{") && checkValueCount(text) == nil {
				r.naming.take(&r.cells, name, gjson.Result{Type: gjson.String, Str: text}, 0)
			}
		}
		if r.err != nil {
			return r.err
		}
		if err := r.readRow(); err != nil {
			return t.Explain(err)
		}
	}
	return errors.Join(t.Err(), r.finish())
}

// checkHeader makes sure that a table's columns can describe requests, and names its format.
func (r *rowReader) checkHeader(t *textfile.Table, columns map[field]textfile.Column) error {
	has := func(fields ...field) bool {
		return slices.ContainsFunc(fields, func(f field) bool { _, found := columns[f]; return found })
	}
	for _, f := range r.unmet {
		if name := r.naming.stated[f]; !has(f) {
			return t.Errorf("", "no column is named %s, as trace.columns says; %s", textfile.Quote(name), badinput.Suggest(name, t.Header))
		}
	}
	if !has(inputField, newInputField, textField, hashesField, inputIDsField, conversationField, messagesField, callsField) &&
		!slices.ContainsFunc(t.Header, func(name string) bool {
			return r.naming.meaningOf(name).wraps && strings.Contains(textfile.Fold(name), "usage")
		}) {
		return t.Errorf("", "none of the columns %s is known to hold the prompt's length; call it input_tokens, or set trace.columns.input to its name",
			textfile.Quote(strings.Join(t.Header, ", ")))
	}
	r.format = "table"
	if t.Column("ContextTokens") != textfile.Absent {
		r.format = "Azure CSV"
	}
	return t.Err()
}
