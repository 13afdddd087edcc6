package trace

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/textfile"
)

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
