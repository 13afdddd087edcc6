package study

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/scenario"
)

// DefinitionFile, in a study's folder, is all that another process needs to run any part of it.
const DefinitionFile = store.StudyFile

// Format is the version of a study's files, and of what its verb prints.
const Format = 1

// A Definition is a study as it is saved.
type Definition struct {
	Format int    `json:"format"`
	Kind   Kind   `json:"kind"`
	Build  string `json:"build"`
	Real   bool   `json:"real,omitempty"`
	// SecretsCheck is a few bits of a hash of the keys and headers that a real server is sent.
	SecretsCheck string `json:"secrets_check,omitempty"`
	// Scenario is YAML, with every file, preset and flag applied.
	Scenario string          `json:"scenario"`
	Options  json.RawMessage `json:"options"`
	// Inputs are the traces, profiles and the like, which every shard must find at these paths.
	Inputs []Input `json:"inputs,omitempty"`
	// ReadWarnings are about the launch lines and manifests that the scenario was read from, which its YAML does not hold.
	ReadWarnings notice.List `json:"read_warnings,omitempty"`
}

// Define describes a study of s. options are the study's own, and files those that it reads besides the scenario's.
func Define(kind Kind, s *scenario.Scenario, options any, files []string) (*Definition, error) {
	text, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	d := &Definition{Format: Format, Kind: kind, Scenario: string(s.YAML()), Options: text, ReadWarnings: s.ReadWarnings()}
	d.Inputs, err = inputsOf(s, files)
	return d, err
}

// IsFolder reports whether dir holds a study.
func IsFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, DefinitionFile))
	return err == nil
}

// ReadDefinition reads the study in a folder, given by its own path or that of its study.json.
func ReadDefinition(path string) (d *Definition, dir string, err error) {
	dir = path
	if filepath.Base(path) == DefinitionFile {
		dir = filepath.Dir(path)
	}
	file := filepath.Join(dir, DefinitionFile)
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", badinput.At(path, 0, "", "this is not the folder of a sweep or a plan, which holds %s; make one with --out", DefinitionFile)
	}
	d = new(Definition)
	var options bytes.Buffer
	if err == nil {
		err = json.Unmarshal(text, d)
	}
	if err == nil {
		err = json.Compact(&options, d.Options)
	}
	switch {
	case err != nil:
		return nil, "", badinput.At(file, 0, "", "cannot read this file: %v", err)
	case d.Format < 1 || d.Format > Format:
		return nil, "", badinput.At(file, 0, "", "it has format %d and this loadline reads 1 to %d; upgrade it", d.Format, Format)
	}
	d.Options = options.Bytes()
	return d, dir, nil
}

// Decode returns the scenario, and fills in the options of a study of that kind.
func (d *Definition) Decode(kind Kind, options any) (*scenario.Scenario, error) {
	if d.Kind != kind {
		return nil, badinput.Errorf("this folder holds a %s, not a %s", d.Kind, kind)
	}
	if err := json.Unmarshal(d.Options, options); err != nil {
		return nil, badinput.At(DefinitionFile, 0, "options", "%v", err)
	}
	return scenario.Parse(savedScenario, []byte(d.Scenario))
}

const savedScenario = "the saved scenario"

// Unplaced takes from an error its line in a definition's scenario, which the user never wrote.
func Unplaced(err error) error {
	if bad, ok := errors.AsType[*badinput.Error](err); ok && bad.Source == savedScenario {
		bad.Source, bad.Line = "", 0
	}
	return err
}

// save puts the definition in dir, unless it is there already. Several shards may race to do so.
func (d *Definition) save(dir string) error {
	if !IsFolder(dir) {
		if store.IsFolder(dir) || IsFolder(filepath.Join(dir, store.ShardsFolder)) {
			return store.Taken(dir)
		}
		if err := atomicfile.Create(filepath.Join(dir, DefinitionFile), atomicfile.JSON(d)); !IsFolder(dir) {
			return err
		}
	}
	return d.match(dir, "which is kept; choose another --out, or remove it first")
}

// match refuses a folder that holds any other study.
func (d *Definition) match(dir, advice string) error {
	other, _, err := ReadDefinition(dir)
	if err != nil {
		return err
	}
	var difference string
	switch {
	case other.Kind != d.Kind || other.Real != d.Real:
		difference = "it is of another kind"
	case other.Scenario != d.Scenario:
		difference = "its scenario differs"
	case !bytes.Equal(other.Options, d.Options):
		difference = "it varies or repeats differently"
	case !reflect.DeepEqual(other.Inputs, d.Inputs):
		difference = "a file that it read has changed"
	case other.SecretsCheck != d.SecretsCheck:
		difference = "it was sent another key or other headers"
	case other.Build != d.Build:
		difference = "another build of loadline made it"
	default:
		return nil
	}
	return badinput.At(dir, 0, "", "this folder holds another study (%s), %s", difference, advice)
}

// checkCurrent sees to it that what this process adds is what the study's first process would have.
func (d *Definition) checkCurrent() error {
	build, err := Build()
	if err != nil {
		return err
	}
	if build != d.Build {
		return badinput.Errorf("the study was begun by build %s of loadline and this is %s, whose results may differ; use that build, or start again in another folder. "+
			"'loadline report' shows what it has found", d.Build, build)
	}
	for _, input := range d.Inputs {
		if digest, err := digestOf(input.Path); err != nil {
			return err
		} else if digest != input.SHA256 {
			return badinput.At(input.Path, 0, "", "this has changed since the study began; restore it, or start again in another folder")
		}
	}
	return nil
}
