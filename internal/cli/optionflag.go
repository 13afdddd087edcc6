package cli

import (
	"strings"

	"github.com/loadline/loadline/internal/files/schema"
)

// optionFlag only notes what it is given: the scenario reads and checks it.
type optionFlag struct {
	flags  *scenarioFlags
	option schema.Option
	name   string
	given  *assignment
}

func (f *optionFlag) String() string { return "" }

func (f *optionFlag) Type() string {
	if f.option.Section || f.option.Repeated {
		return "text"
	}
	return f.option.Type
}

func (f *optionFlag) Set(value string) error {
	if f.option.Repeated && f.given != nil {
		f.given.values = append(f.given.values, value)
		return nil
	}
	f.given = &assignment{origin: "--" + f.name, path: f.option.ShortPath, values: []string{value}, option: &f.option}
	f.flags.assignments = append(f.flags.assignments, f.given)
	return nil
}

func flagHelp(option schema.Option) string {
	help := strings.ReplaceAll(option.Help, "`", "'") // pflag reads backquotes as the value's name
	if option.Choices != nil {
		help += " One of " + strings.Join(option.Choices, ", ") + "."
	}
	if option.Default != "" {
		help += " Default: " + option.Default + "."
	}
	return help
}
