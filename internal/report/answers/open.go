package answers

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/study"
)

// ErrSummary is what Open returns for the summary of a single run, which store.ReadSummary reads.
var ErrSummary = errors.New("this is the summary of a run, not the answer of a study")

// FileIn returns the file that holds the answer in a folder, or else a run's summary.
func FileIn(dir string) (string, error) {
	var names []string
	for _, k := range kinds {
		names = append(names, k.name.File())
	}
	for _, name := range append(names, store.SummaryFile) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name), nil
		}
	}
	if d, _, err := study.ReadDefinition(dir); err == nil {
		return "", badinput.At(dir, 0, "", "this %s has no answer yet; finish it with 'loadline %[1]s --resume', or join its shards with 'loadline merge'", d.Kind)
	}
	return "", badinput.At(dir, 0, "", "this folder holds no results; give one that --out made")
}

// Abandoned returns the jobs of a study that this process could not finish, as when another build began it.
// It returns nil for any other folder.
func Abandoned(dir string) *study.Batch {
	d, dir, err := study.ReadDefinition(dir)
	if err != nil {
		return nil
	}
	batch, err := Reopen(d)
	if err != nil || batch.Join(dir) != nil || batch.CheckCurrent() == nil {
		return nil
	}
	return batch
}

// Open reads a saved answer of any kind.
func Open(path string) (study.Answer, error) {
	k, err := kindIn(path)
	if err != nil {
		return nil, err
	}
	answer := k.empty()
	if err := store.ReadJSON(path, answer, study.Format); err != nil {
		return nil, err
	}
	if !answer.Complete() {
		return nil, badinput.At(path, 0, "", "part of this answer is missing; give the file as loadline wrote it")
	}
	answer.Head().Study = k.name
	return answer, nil
}

func kindIn(path string) (*kind, error) {
	var fields map[string]json.RawMessage
	if err := store.ReadJSON(path, &fields, study.Format); err != nil {
		return nil, err
	}
	if text, stated := fields["study"]; stated {
		var name study.Kind
		if json.Unmarshal(text, &name) != nil || named(name) == nil {
			return nil, badinput.At(path, 0, "study", "this loadline knows no study of that name; upgrade it")
		}
		return named(name), nil
	}
	absent := func(field string) bool { return fields[field] == nil }
	for i, k := range kinds {
		if k.oldFields != nil && !slices.ContainsFunc(k.oldFields, absent) {
			return &kinds[i], nil
		}
	}
	if absent("requests") {
		return nil, badinput.At(path, 0, "", "this is not what run, bench or a study such as capacity writes")
	}
	return nil, ErrSummary
}

// Reopen returns the jobs of a saved study, so that they can be finished or merged.
func Reopen(d *study.Definition) (*study.Batch, error) {
	k := named(d.Kind)
	if k == nil || k.reopen == nil {
		return nil, badinput.Errorf("this folder holds a %s, which cannot be resumed or merged as a study", d.Kind)
	}
	return k.reopen(d)
}
