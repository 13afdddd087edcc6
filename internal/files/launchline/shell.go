package launchline

import (
	"errors"
	"maps"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script is what a piece of shell says, as far as that is known without running it.
type script struct {
	commands [][]string
	// files holds the text that echo or cat writes to each path.
	files map[string]string
	// variables holds the values that are known. Any other expansion leaves Unknown in its word.
	variables map[string]string
}

// Unknown stands in a word for what an expansion gives, if that is not known.
const Unknown = "\x00"

// foldedBreak is a continued line after YAML has folded its line break into a space.
var foldedBreak = regexp.MustCompile(`\\\r\n|\s\\([ \t]|$)`)

func parseScript(text string, environment map[string]string) (*script, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(foldedBreak.ReplaceAllString(text, " ")), "")
	if err != nil {
		return nil, errors.New("a shell could not read this command; check its quotes and brackets")
	}
	s := &script{files: map[string]string{}, variables: map[string]string{}}
	maps.Copy(s.variables, environment)
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			s.assign(node.Args)
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok {
				s.addCall(call, node.Redirs)
			}
		}
		return true
	})
	return s, nil
}

func (s *script) assign(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name != nil && a.Value != nil {
			s.variables[a.Name.Value] = s.expand(a.Value.Parts, false)
		}
	}
}

func (s *script) addCall(call *syntax.CallExpr, redirects []*syntax.Redirect) {
	if len(call.Args) == 0 {
		s.assign(call.Assigns)
		return
	}
	var words []string
	for _, word := range call.Args {
		text := s.expand(word.Parts, false)
		if _, unquoted := word.Parts[0].(*syntax.ParamExp); unquoted && len(word.Parts) == 1 {
			words = append(words, strings.Fields(text)...) // A variable may hold several flags.
		} else {
			words = append(words, text)
		}
	}
	if len(words) == 0 {
		return
	}
	// An option list that is written on several lines without backslashes still belongs to its command.
	if last := len(s.commands) - 1; last >= 0 && flagName.MatchString(words[0]) {
		s.commands[last] = append(s.commands[last], words...)
		return
	}
	s.commands = append(s.commands, words)
	var path, text string
	if words[0] == "echo" {
		text = strings.Join(words[1:], " ")
	}
	for _, r := range redirects {
		switch {
		case r.Hdoc != nil:
			text = s.expand(r.Hdoc.Parts, true)
		case r.Op == syntax.RdrOut:
			path = s.expand(r.Word.Parts, false)
		}
	}
	if path != "" && (words[0] == "echo" || words[0] == "cat") {
		s.files[path] = text
	}
}

var (
	escape         = regexp.MustCompile(`(?s)\\(.)`)
	escapeInQuotes = regexp.MustCompile("\\\\([$`\"\\\\])")
)

// expand removes a word's quotes, and replaces its variables.
func (s *script) expand(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				text.WriteString(escapeInQuotes.ReplaceAllString(part.Value, "$1"))
			} else {
				text.WriteString(escape.ReplaceAllString(part.Value, "$1"))
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.expand(part.Parts, true))
		case *syntax.ParamExp:
			text.WriteString(s.variable(part))
		default:
			text.WriteString(Unknown)
		}
		if text.Len() > maxLength { // Variables that repeat each other grow without bound.
			return Unknown
		}
	}
	return text.String()
}

func (s *script) variable(p *syntax.ParamExp) string {
	if p.Param == nil || p.Length || p.Excl || p.Index != nil || p.Slice != nil || p.Repl != nil {
		return Unknown
	}
	value, known := s.variables[p.Param.Value]
	hasDefault := p.Exp != nil && (p.Exp.Op == syntax.DefaultUnsetOrNull || p.Exp.Op == syntax.DefaultUnset)
	switch {
	case known && (p.Exp == nil || hasDefault):
		return value
	case hasDefault && p.Exp.Word != nil:
		return s.expand(p.Exp.Word.Parts, false)
	}
	return Unknown
}

var plainWord = regexp.MustCompile(`^[\w./:@+,-][\w./:@+,=-]*$`)

// Quote makes text one word to a shell.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
