package jinja

import (
	"regexp"
	"strconv"
	"strings"
)

type tokenKind int

const (
	endToken  tokenKind = iota
	wordToken           // a name or a keyword
	markToken
	numberToken
	stringToken
)

type token struct {
	kind tokenKind
	text string
}

// A parser turns a template into closures as it reads it.
type parser struct {
	rest          string
	token         token
	depth, tokens int
	braces        int  // open dicts, within which }} closes no tag
	literal       bool // names and operators are not allowed
}

var (
	openerPattern = regexp.MustCompile(`\{[{%#]`)
	wordPattern   = regexp.MustCompile(`^[\pL_][\pL\d_]*`)
	numberPattern = regexp.MustCompile(`^\d+(\.\d+)?([eE][-+]?\d+)?`)
	markPattern   = regexp.MustCompile(`^(?s:-?\}\}|-?%\}|[=!<>]=|//|\*\*|.)`)
)

// text reads up to the next tag, and returns that tag's opening, or "" at the end.
func (p *parser) text() (text, opener string) {
	at := openerPattern.FindStringIndex(p.rest)
	if at == nil {
		text = p.rest
		p.rest = ""
		return text, ""
	}
	text = p.rest[:at[0]]
	opener = p.rest[at[0]:at[1]]
	p.rest = p.rest[at[1]:]
	if rest, trims := strings.CutPrefix(p.rest, "-"); trims {
		text = strings.TrimRightFunc(text, IsSpace)
		p.rest = rest
	}
	return text, opener
}

func (p *parser) skipComment() {
	comment, rest, closed := strings.Cut(p.rest, "#}")
	if !closed {
		failf("#} is missing")
	}
	p.rest = rest
	if strings.HasSuffix(comment, "-") {
		p.skipSpace()
	}
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, IsSpace) }

// close ends a tag. It reads no further, since what follows is text.
func (p *parser) close(closer string) {
	if p.at("-" + closer) {
		p.skipSpace()
	} else if !p.at(closer) {
		p.unexpected()
	}
}

func (p *parser) advance() {
	p.tokens++
	if p.tokens > maxTokens {
		failf("it has more than %d words and signs", maxTokens)
	}
	p.skipSpace()
	take := func(kind tokenKind, text string) bool {
		p.token = token{kind, text}
		p.rest = p.rest[len(text):]
		return text != ""
	}
	switch {
	case p.rest == "":
		p.token = token{}
	case p.rest[0] == '\'' || p.rest[0] == '"':
		p.token = token{stringToken, p.quoted()}
	case p.rest[0] == '}' && p.braces > 0:
		take(markToken, "}")
	case take(wordToken, wordPattern.FindString(p.rest)):
	case take(numberToken, numberPattern.FindString(p.rest)):
	default:
		take(markToken, markPattern.FindString(p.rest))
	}
}

// quoted reads a string. As in Python, a backslash that starts no escape stays.
func (p *parser) quoted() string {
	var b strings.Builder
	mark, s := p.rest[0], p.rest[1:]
	for s != "" && s[0] != mark {
		switch {
		case s[0] != '\\' || len(s) == 1:
			b.WriteByte(s[0])
			s = s[1:]
		case s[1] == '\'' || s[1] == '"':
			b.WriteByte(s[1])
			s = s[2:]
		case s[1] == '\n':
			s = s[2:]
		default:
			c, _, tail, err := strconv.UnquoteChar(s, 0)
			if err != nil {
				if strings.ContainsRune("01234567xuUN", rune(s[1])) {
					refuse("the escape " + s[:2])
				}
				c, tail = '\\', s[1:]
			}
			b.WriteRune(c)
			s = tail
		}
	}
	if s == "" {
		failf("a quotation is not closed")
	}
	p.rest = s[1:]
	return b.String()
}

func (p *parser) at(text string) bool { return p.token.text == text && p.token.kind != stringToken }

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected()
	}
}

func (p *parser) name() string {
	name := p.token.text
	if p.token.kind != wordToken {
		p.unexpected()
	}
	p.advance()
	return name
}

func (p *parser) unexpected() {
	if p.token.kind == endToken {
		failf("it ends in the middle of a tag")
	}
	refuse(strconv.Quote(p.token.text) + " in this place")
}

func (p *parser) descend() (ascend func()) {
	p.depth++
	if p.depth > maxDepth {
		failf("it is nested more than %d deep", maxDepth)
	}
	return func() { p.depth-- }
}
