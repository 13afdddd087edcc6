package task

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/study/eval/jinja"
)

// elsewhere ends every refusal of something that the harness can do.
const elsewhere = "run such a task with the harness itself: loadline eval --url URL -- lm_eval ..."

// A setting is a value in a task file. Its node is nil if the key is absent or null.
// Reading one as the wrong type keeps the first error, so that callers need check only once.
type setting struct {
	node      *yaml.Node
	file, key string
	err       *error
}

func (e setting) given() bool { return e.node != nil }

func (e setting) errorf(format string, args ...any) error {
	line := 0
	if e.given() {
		line = e.node.Line
	}
	return badinput.At(e.file, line, e.key, format, args...)
}

func (e setting) failf(format string, args ...any) {
	if *e.err == nil {
		*e.err = e.errorf(format, args...)
	}
}

func (e setting) refuse(what string) { e.failf("%s is not supported; %s", what, elsewhere) }

func (e setting) child(key string, node *yaml.Node) setting {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node != nil && node.Tag == "!!null" {
		node = nil
	}
	return setting{node, e.file, strings.Trim(e.key+"."+key, "."), e.err}
}

func (e setting) is(kind yaml.Kind) bool { return e.given() && e.node.Kind == kind }

func (e setting) isFunction() bool { return e.given() && e.node.Tag == "!function" }

func decode[T any](e setting, otherwise T, kind string) T {
	if e.isFunction() {
		e.refuse("the Python function " + e.node.Value)
	} else if e.given() && e.node.Decode(&otherwise) != nil {
		e.failf("write %s", kind)
	}
	return otherwise
}

func (e setting) text(otherwise string) string { return decode(e, otherwise, "a text") }
func (e setting) flag(otherwise bool) bool     { return decode(e, otherwise, "true or false") }

func (e setting) count(otherwise, least, most int) int {
	if !e.given() {
		return otherwise
	}
	n, err := strconv.ParseFloat(decode(e, "", "a whole number"), 64) // which takes "5" and 5.0 too
	if err != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
		e.failf("write a whole number from %d to %d", least, most)
		return otherwise
	}
	return int(n)
}

// list takes a lone value for a list of one.
func (e setting) list() (all []setting) {
	if !e.given() {
		return nil
	}
	if !e.is(yaml.SequenceNode) {
		return []setting{e}
	}
	for _, node := range e.node.Content {
		all = append(all, e.child("", node))
	}
	return all
}

func (e setting) texts() (all []string) {
	for _, item := range e.list() {
		all = append(all, item.text(""))
	}
	return all
}

func (e setting) json() json.RawMessage {
	encoded, err := json.Marshal(decode[any](e, nil, "plain values"))
	if err != nil {
		e.failf("write plain values, with texts for keys")
		return json.RawMessage("null")
	}
	return encoded
}

func (e setting) value() jinja.Value { return jinja.FromJSON(string(e.json())) }

// A section is a mapping, whose keys may come from several files.
type section struct {
	setting
	entries map[string]setting
	order   []string
}

func (e setting) section() section {
	s := section{setting: e, entries: map[string]setting{}}
	if !e.is(yaml.MappingNode) {
		if e.given() {
			e.failf("write keys and values")
		}
		return s
	}
	for pair := range slices.Chunk(e.node.Content, 2) {
		key := pair[0].Value
		if _, twice := s.entries[key]; twice {
			e.child(key, pair[0]).failf("this key is given twice; keep one")
		}
		s.entries[key] = e.child(key, pair[1])
		s.order = append(s.order, key)
	}
	return s
}

func (s section) get(key string) setting {
	if e, ok := s.entries[key]; ok {
		return e
	}
	return s.child(key, nil)
}

func (s section) keys() []string { return slices.Sorted(maps.Keys(s.entries)) }

func (s section) allow(known ...string) section {
	for _, key := range s.keys() {
		if e := s.get(key); e.given() && !slices.Contains(known, key) {
			if nearest, ok := badinput.Nearest(key, known); ok {
				e.failf("this key is not supported; did you mean %q?", nearest)
			}
			e.refuse("this key")
		}
	}
	return s
}

const (
	maxConfigBytes = 4 << 20
	maxIncludes    = 100 // by one task, in all
	maxGroupDepth  = 16
	builtinFolder  = "built-in:"
)

// readConfig reads a task file, and those that it includes. Its own keys replace theirs whole.
func readConfig(path string, firstErr *error) section { return readIncluding(path, new(int), firstErr) }

func readIncluding(path string, included *int, firstErr *error) section {
	top := setting{file: path, err: firstErr}
	node, err := parseFile(path)
	*firstErr = cmp.Or(*firstErr, err)
	own := top.child("", node).section()
	for _, include := range slices.Backward(own.get("include").list()) {
		*included++
		if *included > maxIncludes {
			include.failf("files include one another more than %d times", maxIncludes)
		}
		if *firstErr != nil {
			break
		}
		base := readIncluding(beside(path, include.text("")), included, firstErr)
		maps.Copy(base.entries, own.entries)
		own.entries = base.entries
	}
	delete(own.entries, "include")
	return own
}

func parseFile(path string) (*yaml.Node, error) {
	text, err := builtin.ReadFile(strings.Replace(filepath.ToSlash(path), builtinFolder, "builtin", 1))
	if err != nil || !strings.HasPrefix(path, builtinFolder) {
		text, err = textfile.ReadUpTo(path, maxConfigBytes)
		if err != nil {
			return nil, err
		}
	}
	if err := schema.CheckValueCount(path, text); err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		if _, err := schema.ParseYAML(path, text); err != nil { // which names the usual slips
			return nil, err
		}
		return nil, badinput.At(path, 0, "", "%v", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return nil, badinput.At(path, 0, "", "the file is empty")
	}
	return document.Content[0], nil
}

func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}
