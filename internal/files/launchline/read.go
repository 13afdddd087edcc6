package launchline

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxLength is far beyond any real command.
const maxLength = 1 << 16

// A Line is what a command says.
type Line struct {
	Model   string
	Options Options
	// Warnings name what may change a real server's speed and is not simulated.
	// They never quote the value of such a flag, which could be a secret.
	Warnings []Warning

	dialect *dialect
	script  *script
	dir     string
}

// A Warning is part of a sentence, with the code of the notice that it becomes.
type Warning struct{ Code, Text string }

// NotSimulated is the code of a warning about a flag, a key or a plugin that the simulation leaves out.
func NotSimulated(name string) string { return "not-simulated:" + name }

const shellVariable = "shell-variable"

// ErrNoEngine is the error of a command that starts none of the engines.
var ErrNoEngine = errors.New("this does not start vLLM, SGLang or TensorRT-LLM; write it like `vllm serve MODEL --tensor-parallel-size 2`, " +
	"`python -m sglang.launch_server --model-path MODEL` or `trtllm-serve MODEL`")

// Surroundings are what a command may refer to.
type Surroundings struct {
	// Variables has Unknown for one that is set to a value which is not known.
	Variables map[string]string
	// Files holds the text of configuration files by path.
	Files map[string]string
	// Dir is where the path of any other file starts. If it is empty, no file is read from disk.
	Dir string
}

var (
	vllmRelease = regexp.MustCompile(`vllm-openai:v(\d+\.\d+\.\d+)`)
	flagName    = regexp.MustCompile(`^--?[A-Za-z]`)
	shells      = []string{"sh", "bash", "dash"}
)

// Parse reads a command, or a short script, as a shell would, and runs nothing. What comes
// before the engine's own arguments, such as variables or docker run, is skipped.
func Parse(command string, around Surroundings) (*Line, error) {
	if len(command) > maxLength {
		return nil, fmt.Errorf("the command is longer than %d bytes", maxLength)
	}
	s, err := parseScript(command, around.Variables)
	if err != nil {
		return nil, err
	}
	for name, text := range around.Files {
		if _, written := s.files[name]; !written {
			s.files[name] = text
		}
	}
	for _, words := range s.commands {
		line, err := parseWords(words, s, around.Dir)
		if !errors.Is(err, ErrNoEngine) {
			return line, err
		}
	}
	return nil, ErrNoEngine
}

// ParseWords is Parse for a command that no shell reads, as in a container.
func ParseWords(words []string, around Surroundings) (*Line, error) {
	words = slices.Clone(words)
	if shellArgument(words) == "" {
		for i, word := range words {
			words[i] = unexpanded.ReplaceAllString(word, Unknown)
		}
	}
	return parseWords(words, &script{files: around.Files, variables: around.Variables}, around.Dir)
}

// unexpanded is a variable that a template or the kubelet has left in a word.
var unexpanded = regexp.MustCompile(`\$(\{\w+\}|\(\w+\))`)

func parseWords(words []string, s *script, dir string) (*Line, error) {
	d, args := findEngine(words)
	if inner := shellArgument(words); inner != "" {
		line, err := Parse(strings.ReplaceAll(inner, Unknown, "$UNKNOWN"), Surroundings{s.variables, s.files, dir})
		if line != nil {
			line.readImage(words)
		}
		return line, err
	}
	if d == nil {
		return nil, ErrNoEngine
	}
	line := &Line{Options: Options{kindPath: d.kind}, dialect: d, script: s, dir: dir}
	line.readImage(words)
	if err := line.readArguments(args); err != nil {
		return nil, err
	}
	if strings.Contains(line.Model, Unknown) {
		line.Model = ""
		line.warnf(shellVariable, "the model is a shell variable, so the scenario's model is taken for it")
	}
	if err := d.fromEngine(line); err != nil {
		return nil, err
	}
	maps.DeleteFunc(line.Options, func(path, _ string) bool { return strings.HasPrefix(path, ".") })
	return line, nil
}

// shellArgument returns the script that a command hands to sh -c, if it does.
func shellArgument(words []string) string {
	for i := 2; i < len(words); i++ {
		options := words[i-1]
		isShell := slices.ContainsFunc(words[max(0, i-4):i-1], func(word string) bool { return slices.Contains(shells, path.Base(word)) })
		if isShell && flagName.MatchString(options) && options[1] != '-' && strings.Contains(options, "c") {
			return words[i]
		}
	}
	return ""
}

// findEngine returns the engine that a command starts, and the engine's own arguments.
func findEngine(words []string) (d *dialect, args []string) {
	for i, word := range words {
		rest := words[i+1:]
		serves := len(rest) > 0 && rest[0] == "serve"
		switch program := path.Base(word); {
		case program == "vllm" && serves:
			return &vllm, rest[1:]
		case program == "sglang" && serves:
			return &sglang, rest[1:]
		case program == "trtllm-serve" && serves:
			return &trtllm, rest[1:]
		case program == "trtllm-serve" && (len(rest) == 0 || rest[0] != "disaggregated"):
			return &trtllm, rest
		case word == "sglang.launch_server":
			return &sglang, rest
		case word == "vllm.entrypoints.openai.api_server":
			return &vllm, rest
		case strings.Contains(word, "vllm-openai") && d == nil: // The image starts vLLM by itself.
			d, args = &vllm, rest
		}
	}
	return d, args
}

// readImage takes vLLM's release from the tag of its image.
func (l *Line) readImage(words []string) {
	for _, word := range words {
		if release := vllmRelease.FindStringSubmatch(word); release != nil && l.dialect == &vllm {
			l.Options[versionPath] = release[1]
		}
	}
}

func (l *Line) readArguments(args []string) error {
	if len(args) > 0 && !flagName.MatchString(args[0]) {
		l.Model, args = args[0], args[1:]
	}
	for len(args) > 0 {
		values := slices.IndexFunc(args[1:], flagName.MatchString)
		if values < 0 {
			values = len(args) - 1
		}
		// A variable after a flag's own value may hold more flags.
		own := args[1 : 1+values]
		for len(own) > 1 && own[len(own)-1] == Unknown {
			own = own[:len(own)-1]
			l.warnf(shellVariable, "a shell variable may hold more flags, which were not read")
		}
		if err := l.readFlag(args[0], own); err != nil {
			return err
		}
		args = args[1+values:]
	}
	return nil
}

// readFlag takes a flag and the words between it and the next.
func (l *Line) readFlag(word string, values []string) error {
	written, value, joined := strings.Cut(word, "=")
	if joined {
		values = append([]string{value}, values...)
	}
	written = strings.ReplaceAll(written, Unknown, "$")
	name, member, dotted := strings.Cut(written, ".")
	name = dashed(strings.TrimPrefix(name, "--"))
	positive, negated := strings.CutPrefix(name, "no-")
	f := l.dialect.find(name)
	if other := l.dialect.find(positive); f == nil && other != nil && other.form == toggle {
		f = other
	}
	if f != nil && f.form == many {
		return l.readMany(f, written, values)
	}
	if f != nil && f.form != valued && !joined && slices.Equal(values, []string{Unknown}) {
		values = nil
		l.warnf(shellVariable, "a shell variable may hold more flags, which were not read")
	}
	switch {
	case f == nil:
		if !l.dialect.isHarmless(positive) {
			l.warnf(NotSimulated(written), "%s is not simulated", written)
		}
		if l.Model == "" && len(values) == 2 {
			l.Model = values[1]
		}
		return nil
	case f.form == toggle && (joined || len(values) > 0 && l.Model != ""):
		return fmt.Errorf("%s takes no value; write --no-%s to turn it off", written, positive)
	case f.form != valued && (joined || len(values) > 0 && l.Model != ""):
		return fmt.Errorf("%s takes no value", written)
	case f.form != valued:
		values = append([]string{strconv.FormatBool(!negated)}, values...)
	}
	switch {
	case len(values) == 2 && l.Model == "":
		l.Model = values[1]
	case len(values) != 1:
		return fmt.Errorf("%s needs one value, and has %d", written, len(values))
	}
	value = values[0]
	if strings.Contains(value, Unknown) && f.path != "" {
		return fmt.Errorf("%s has a shell variable in it; write its value", written)
	}
	if dotted {
		value = fmt.Sprintf("{%q: %q}", strings.ReplaceAll(member, "-", "_"), value)
	}
	if err := f.apply(l, value); err != nil {
		return fmt.Errorf("%s: %w", written, err)
	}
	return nil
}

func (l *Line) readMany(f *flag, written string, values []string) error {
	if len(values) == 0 {
		return fmt.Errorf("%s needs a value", written)
	}
	if err := f.apply(l, strings.Join(values, "\n")); err != nil {
		return fmt.Errorf("%s: %w", written, err)
	}
	return nil
}

func (l *Line) warnf(code, format string, args ...any) {
	if w := (Warning{code, fmt.Sprintf(format, args...)}); !slices.Contains(l.Warnings, w) {
		l.Warnings = append(l.Warnings, w)
	}
}

// divideTensorParallel turns a tp that counts the GPUs of all data-parallel ranks into that of one rank.
func (l *Line) divideTensorParallel(ranks int) error {
	gpus := l.Options.count("tp", 1)
	if gpus%ranks != 0 {
		return fmt.Errorf("%d data-parallel ranks cannot share %d tensor-parallel GPUs evenly", ranks, gpus)
	}
	if ranks > 1 {
		l.Options.setCount("tp", gpus/ranks)
		l.Options.setCount("dp", ranks)
	}
	return nil
}

// readExpertGroups sets expert_parallel from the number of groups over which the experts are spread.
func (l *Line) readExpertGroups(flagName string, groups int) {
	if groups > 1 {
		l.Options[expertsPath] = "true"
	}
	if gpus := l.Options.count("tp", 1) * l.Options.count("dp", 1); groups > 1 && groups != gpus {
		l.warnf(NotSimulated(flagName), "%s is %d, but the experts are simulated as spread over all %d GPUs", flagName, groups, gpus)
	}
}
