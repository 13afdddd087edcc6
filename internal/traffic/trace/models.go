package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/scenario"
)

func (l *loader) noteAskedFor(requests []row) {
	for i := range requests {
		r := &requests[i]
		if r.adapter != "" && r.model == "" { // The adapter says which model it is for.
			continue
		}
		if line, known := l.askedFor[r.model]; known && r.line < line || !known && len(l.askedFor) <= MaxLabels {
			l.askedFor[strings.Clone(r.model)] = r.line
		}
	}
}

// checkModels refuses a trace whose rows ask for a model that none of the scenario's several pools serves.
func (r *Reader) checkModels(s *scenario.Scenario) error {
	l, served := r.loaded, s.Models()
	byLine := func(a, b string) int { return cmp.Or(l.askedFor[a]-l.askedFor[b], cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(l.askedFor), byLine) {
		switch _, ok := s.ServedAs(name); {
		case ok, s.Adapters.Names(name):
		case name == "":
			return l.errorAt(l.askedFor[name], "", "this row names no model, and the pools serve %s; give the client a model, or set trace.columns.model", strings.Join(served, ", "))
		default:
			return l.errorAt(l.askedFor[name], "model", "no pool serves %s; the pools serve %s. Give a pool this served_model_name, or keep one model's rows with trace.model",
				textfile.Quote(name), strings.Join(served, ", "))
		}
	}
	return nil
}
