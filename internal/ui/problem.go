package ui

import (
	"cmp"
	"errors"

	"github.com/loadline/loadline/internal/files/badinput"
)

// A problem is an error as the page shows it.
type problem struct {
	Message string `json:"message"`
	// Path names the option at fault, if there is one.
	Path string `json:"path,omitempty"`
	// Fix holds settings that would remove the problem, if any are known.
	Fix []Setting `json:"fix,omitempty"`
}

func problemOf(err error) *problem {
	if err == nil {
		return nil
	}
	p := &problem{Message: err.Error()}
	bad, isBadInput := errors.AsType[*badinput.Error](err)
	switch {
	case !isBadInput || bad.Source == yamlView:
	case bad.Source == "" || pathOfSource(bad.Source) != "":
		p.Message = bad.Message
		p.Path = cmp.Or(bad.Key, pathOfSource(bad.Source))
	}
	if fixable, ok := errors.AsType[*fixableError](err); ok {
		p.Fix = fixable.fix
	}
	return p
}

// A fixableError is bad input together with settings that would remove it.
type fixableError struct {
	error
	fix []Setting
}

func (e *fixableError) Unwrap() error { return e.error }
