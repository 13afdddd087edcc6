package task

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/study/eval/jinja"
)

const maxDataBytes = 1 << 30 // in one file

// A document is one row of a data set. It is parsed when it is used, since most examples never are.
type document struct {
	json []byte
	file string
	line int
}

func (d document) fields() *jinja.Dict {
	if fields, ok := jinja.FromJSON(string(d.json)).(*jinja.Dict); ok {
		return fields
	}
	return new(jinja.Dict)
}

func (d document) subject() string { return gjson.GetBytes(d.json, "subject").Str }

func (d document) errorf(key, format string, args ...any) error {
	return badinput.At(d.file, d.line, key, format, args...)
}

func (l *loader) placeData(tasks int) error {
	l.folder = cmp.Or(os.Getenv("LOADLINE_EVAL_DATA"), "data")
	l.splits = map[string]string{}
	for _, given := range l.Data {
		info, err := os.Stat(given)
		switch split, file, named := strings.Cut(given, "="); {
		case err == nil && info.IsDir(), err != nil && !named && filepath.Ext(given) == "":
			l.folder = given
		case err != nil && named:
			l.splits[split] = file
		default:
			l.splits[""] = given
		}
	}
	if len(l.splits) > 0 && tasks > 1 {
		return badinput.Errorf("a data file serves one task; for several, give a folder that holds TASK/SPLIT.jsonl")
	}
	return nil
}

func askedSplit(config section) string {
	return cmp.Or(config.get("test_split").text(""), config.get("validation_split").text(""))
}

// split reads the rows of one split: the one that is asked, or the one that gives the examples.
func (l *loader) split(config section, split string, asked bool) (all []document) {
	for _, path := range l.filesOf(config, split, asked || split == askedSplit(config)) {
		if l.files[path] == nil && l.err == nil {
			l.files[path], l.err = readDocuments(path)
		}
		all = append(all, l.files[path]...)
	}
	return all
}

func (l *loader) filesOf(config section, split string, asked bool) []string {
	if path := l.splits[split]; path != "" {
		return []string{path}
	}
	if path := l.splits[""]; path != "" && asked {
		return []string{path}
	}
	if paths := statedFiles(config, split); paths != nil {
		return paths
	}
	set, subset := config.get("dataset_path").text(""), config.get("dataset_name").text("")
	own := filepath.Join(l.folder, config.get("task").text(""), split+".jsonl")
	for _, path := range []string{own, filepath.Join(l.folder, set, subset, split+".jsonl")} {
		for _, path := range []string{path, path + ".gz"} {
			if exists(path) {
				return []string{path}
			}
		}
	}
	if l.err == nil {
		l.err = missing(own, set, subset, split, asked)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// statedFiles are those that the task file names: from the working folder as in the harness, or else from its own.
func statedFiles(config section, split string) (paths []string) {
	files := config.get("dataset_kwargs").section().get("data_files")
	if files.is(yaml.MappingNode) {
		files = files.section().get(split)
	} else if split != "train" { // the harness's name for files that are given no split
		return nil
	}
	for _, path := range files.texts() {
		if !exists(path) {
			path = beside(files.file, path)
		}
		if matches, _ := filepath.Glob(path); matches != nil {
			paths = append(paths, matches...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

func missing(path, set, subset, split string, asked bool) error {
	advice := fmt.Sprintf("Or name a file that you have with --data %s=FILE", split)
	if !asked {
		advice += ", or ask without examples with --shots 0"
	}
	if set == "" || set == "json" {
		return badinput.Errorf("%s is missing. Put the rows there, one JSON object a line. %s.", path, advice)
	}
	arguments := fmt.Sprintf("%q", set)
	if subset != "" {
		arguments += fmt.Sprintf(", %q", subset)
	}
	script := fmt.Sprintf("import datasets; datasets.load_dataset(%s, split=%q).to_json(%q)", arguments, split, path)
	return badinput.Errorf("%s is missing, and no data set is downloaded. To get it:\n  pip install datasets\n  python -c '%s'\n%s.",
		path, strings.ReplaceAll(script, "'", `'\''`), advice)
}

func readDocuments(path string) (all []document, err error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for size := 0; ; {
		object, err := file.NextObject()
		size += len(object)
		switch {
		case errors.Is(err, io.EOF) && len(all) == 0:
			return nil, badinput.At(path, 0, "", "the file has no rows; write one JSON object a line")
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return nil, err
		case size > maxDataBytes:
			return nil, file.Errorf("", "the file holds more than %d MiB; keep only its first rows", maxDataBytes>>20)
		}
		all = append(all, document{bytes.Clone(object), path, file.Line()})
	}
}
