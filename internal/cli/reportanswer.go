package cli

import (
	"errors"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/report/answers"
	"github.com/loadline/loadline/internal/study"
)

// showAnswer shows a saved JSON document: a study's answer, or a run's summary without its records.
func (f *reportFlags) showAnswer(path string, isFolder bool) (err error) {
	if isFolder {
		dir := path
		path, err = answers.FileIn(dir)
		if err != nil {
			return f.showAbandoned(dir, err)
		}
	}
	answer, err := answers.Open(path)
	if err != nil && !errors.Is(err, answers.ErrSummary) {
		return err
	}
	_, hasRows := answer.(study.Table)
	for _, flag := range []string{"slo", "perfetto", "csv"} {
		if f.out.cmd.Flags().Changed(flag) && (flag != "csv" || !hasRows) {
			return badinput.At("--"+flag, 0, "", "this needs a record of each request, which %s does not hold; give the folder that run or bench made with --out", path)
		}
	}
	if answer != nil {
		f.out.csv = f.csv
		return f.out.answer(answer, nil)
	}
	summary, err := store.ReadSummary(path)
	if err != nil {
		return err
	}
	return f.out.summary(summary, nil)
}

// showAbandoned shows what is finished of a study that can no longer be resumed. For any other folder it returns noAnswer.
func (f *reportFlags) showAbandoned(dir string, noAnswer error) error {
	batch := answers.Abandoned(dir)
	if batch == nil {
		return noAnswer
	}
	answer, err := batch.SoFar(f.out.cmd.Context())
	if err != nil {
		return err
	}
	f.out.csv = f.csv
	return f.out.answer(answer, nil)
}
