package model

import (
	"cmp"
	"crypto/sha256"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
)

const (
	configFile     = "config.json"
	mistralFile    = "params.json"
	quantFile      = "hf_quant_config.json"
	maxConfigBytes = 16 << 20
)

var hubID = regexp.MustCompile(`^\w[\w.-]{0,95}/\w[\w.-]{0,95}$`)

// A Source says where a model's description is.
type Source struct {
	// Name is the path of a config or its folder, a name in the catalogue, or a Hugging Face id, tried in that order.
	Name string
	// Revision is a branch, tag or commit on Hugging Face. With one, the catalogue only supplies the id.
	Revision string
	// Family is the model_type, or NearestFamily, as which to read a config whose own is not known.
	Family string
}

// Load finds the model. Its errors are bad input.
func (src Source) Load() (Shape, error) {
	if _, known := families[src.Family]; !known && src.Family != "" && src.Family != NearestFamily {
		return Shape{}, badinput.Errorf("model_family %q is not known; %s", src.Family, badinput.Suggest(src.Family, append(Families(), NearestFamily)))
	}
	name := src.Name
	if path, ok := configPath(name); ok {
		files, err := readFiles(path)
		if err != nil {
			return Shape{}, err
		}
		s, err := files.parseOnce(src.Family)
		if src.Revision != "" {
			s.Notices.Warnf(notice.About(notice.NoEffect, "model_revision"), "model_revision has no effect, since the model is a path on this machine.")
		}
		return s, err
	}
	listed, isListed := Find(name)
	if isListed && src.Revision == "" {
		return listed, nil
	}
	if isListed && !hubID.MatchString(name) {
		name = listed.Name
	}
	if _, err := os.Stat(name); err == nil {
		return Shape{}, badinput.Errorf("the folder %s has no %s or %s", name, configFile, mistralFile)
	}
	isJSON := strings.HasSuffix(strings.ToLower(name), ".json")
	switch {
	case hubID.MatchString(name) && !isJSON:
		files, err := fromHub(name, cmp.Or(src.Revision, "main"))
		if err != nil {
			return Shape{}, err
		}
		return files.parseOnce(src.Family)
	case isJSON || strings.ContainsAny(name, `/\`):
		return Shape{}, badinput.Errorf("there is no file or folder %s", name)
	}
	return Shape{}, badinput.Errorf("%q is not in the catalogue; %s A path to a config.json, or a Hugging Face id, also works.",
		name, cmp.Or(suggest(name), "`loadline options models` lists it."))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// configPath takes a config, or the folder that holds one.
func configPath(name string) (path string, ok bool) {
	paths := []string{name, filepath.Join(name, configFile), filepath.Join(name, mistralFile)}
	if i := slices.IndexFunc(paths, isFile); i >= 0 && name != "" {
		return paths[i], true
	}
	return "", false
}

// readFiles reads a config, and the hf_quant_config.json beside it. If the config's name
// has a prefix, as in NAME_config.json, the other file has the same one.
func readFiles(path string) (modelFiles, error) {
	files := modelFiles{source: path}
	var err error
	files.config, err = textfile.ReadUpTo(path, maxConfigBytes)
	if prefix, ok := strings.CutSuffix(path, configFile); ok && err == nil && isFile(prefix+quantFile) {
		files.quantization, err = textfile.ReadUpTo(prefix+quantFile, maxConfigBytes)
	}
	return files, err
}

// parsed holds shapes by a parseKey. A study loads its model for every run, and a config that lists each expert is slow to parse.
var parsed sync.Map

type parseKey struct {
	source, fallback     string
	config, quantization [sha256.Size]byte
}

func (f modelFiles) parseOnce(fallback string) (Shape, error) {
	key := parseKey{f.source, fallback, sha256.Sum256(f.config), sha256.Sum256(f.quantization)}
	if s, ok := parsed.Load(key); ok {
		return s.(Shape), nil
	}
	s, err := f.parse(fallback)
	if err == nil {
		parsed.Store(key, s)
	}
	return s, err
}
