package trace

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
)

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
		if named[turnsField].name != "" || named[callsField].name != "" || len(wrapped) > 0 { // A list's items overwrite the cells.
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
