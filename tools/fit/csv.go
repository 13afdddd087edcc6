package main

import (
	"github.com/loadline/loadline/internal/files/textfile"
)

// A row is the current row of a table of measurements.
type row struct {
	table *textfile.Table
	// columns remembers where each name was found, since the kernel tables are long.
	columns map[string]textfile.Column
}

func (r row) column(name string) textfile.Column {
	column, found := r.columns[name]
	if !found {
		column = r.table.Column(name)
		r.columns[name] = column
	}
	return column
}

// text is empty for a column that the table lacks.
func (r row) text(name string) string { return r.table.Text(r.column(name)) }

// number is 0 for a blank.
func (r row) number(name string) float64 {
	column := r.column(name)
	if column == textfile.Absent {
		r.table.Require(name) // It records the error.
	} else if r.table.Has(column) {
		return r.table.Float(column)
	}
	return 0
}

func (r row) count(name string) int { return int(r.number(name)) }

// eachRow visits the rows of a table that has some column.
func eachRow(path, column string, visit func(row)) error {
	table, err := textfile.OpenTable(path, column)
	if err != nil {
		return err
	}
	defer table.Close()
	r := row{table, map[string]textfile.Column{}}
	for table.Next() {
		visit(r)
	}
	return table.Err()
}
