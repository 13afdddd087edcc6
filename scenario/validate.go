package scenario

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/result"
)

// Validate checks every value, and how they fit together. The warnings name
// options that were set and have no effect.
func (s *Scenario) Validate() (warnings []string, err error) {
	notices, err := s.Diagnose()
	for _, n := range notices {
		warnings = append(warnings, n.Text)
	}
	return warnings, err
}

// Diagnose is Validate with a code for each warning, as a summary has them.
func (s *Scenario) Diagnose() (warnings []result.Notice, err error) {
	unused, err := schema.Validate(s, s.origins, s.check)
	warnings = slices.Clone(s.readWarnings)
	for _, option := range unused {
		warnings = append(warnings, result.Notice{Code: notice.About(notice.NoEffect, option.Path), Level: notice.Warning, Text: option.Text})
	}
	return slices.Concat(warnings, s.leftOverSpecs(), s.unusedChunking()), err
}

// Locate adds the option's path, file and line to an error about one of s's own fields.
func (s *Scenario) Locate(err error) error {
	schema.Locate(s, s.origins, err)
	return err
}

// ReadWarnings returns, with their codes, those of Validate's warnings that are about launch lines and manifests.
// The scenario does not keep those texts, so a copy that is parsed from its YAML has none of them.
func (s *Scenario) ReadWarnings() []result.Notice { return slices.Clone(s.readWarnings) }

func (s *Scenario) warnOfRead(at schema.Origin, code, format string, args ...any) {
	s.readWarnings.Warnf(code, "%s: %s.", at, fmt.Sprintf(format, args...))
}
