package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/scenario"
)

// maxAdapterNames bounds the names that are checked before a run. A request for a later one that nobody serves is rejected.
const maxAdapterNames = 100_000

// noteAdapters keeps the first line that names each adapter.
func (l *loader) noteAdapters(requests []row) {
	for i := range requests {
		r := &requests[i]
		if r.adapter == "" {
			continue
		}
		if line, known := l.adapters[r.adapter]; known && r.line < line || !known && len(l.adapters) < maxAdapterNames {
			l.adapters[strings.Clone(r.adapter)] = r.line
		}
	}
}

// useAdapters has the rows ask for a scenario's adapters, and refuses a trace that names one which the scenario lacks.
func (r *Reader) useAdapters(served scenario.Adapters) error {
	l := r.loaded
	r.assembler.served = served
	r.assembler.dropsAdapters = len(served) == 0
	if len(served) == 0 {
		return nil
	}
	// A server's log gives an adapter's name as the model.
	l.models = maps.Clone(l.models) // Other readers of the file may share it.
	maps.DeleteFunc(l.models, func(name string, _ int) bool { return served.Names(name) })
	byLine := func(a, b string) int { return cmp.Or(l.adapters[a]-l.adapters[b], cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(l.adapters), byLine) {
		if entry, _ := served.Find(name); entry == nil {
			return l.errorAt(l.adapters[name], "adapter", "nobody serves the adapter %s; add it to the scenario's adapters, or add an entry named * for all others", textfile.Quote(name))
		}
	}
	return nil
}

// HasAdapters reports whether any row names a LoRA adapter.
func (r *Reader) HasAdapters() bool { return len(r.loaded.adapters) > 0 }

func (r *Reader) noteDroppedAdapters(notices *notice.List) {
	if r.assembler.dropsAdapters && r.HasAdapters() {
		notices.Warnf("trace-adapters-unused", `its rows name LoRA adapters, but the scenario has none, so all go to the base model. To serve them, add adapters: {"*": {rank: 16}}.`)
	}
}

// adapterOf returns the adapter that a row asks for, or "".
func (a *assembler) adapterOf(r *row) string {
	switch {
	case a.dropsAdapters:
		return ""
	case r.adapter == "" && a.served != nil && a.served.Names(r.model):
		return r.model
	}
	return r.adapter
}
