package report

import (
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/report/page"
)

// Options adds each option with its help.
func Options(p *page.Page, options []schema.Option) {
	for _, o := range options {
		p.Headingf("%s", strings.TrimSpace(o.Path+"  "+flagOf(o)))
		p.Linef("    %s", o.Help)
		if !o.Section {
			p.Linef("    %s", strings.Join(facts(o), "; "))
		}
	}
}

func flagOf(o schema.Option) string {
	if o.Flag == "" {
		return ""
	}
	return "--" + o.Flag
}

func facts(o schema.Option) []string {
	list := []string{o.Type}
	if o.Choices != nil {
		list[0] = strings.Replace(o.Type, "text", strings.Join(o.Choices, ", "), 1)
	}
	if o.Range != "" {
		list = append(list, o.Range)
	}
	if o.Default != "" {
		list = append(list, "default "+o.Default)
	}
	return list
}

const referenceIntroduction = `# Options

<!-- Written by "go generate ./..." from the tags in package scenario. -->

Each option is a key in a scenario file and a path for ` + "`--set`" + `; some also have a flag.
NAME stands for a name of your choice, and N for a position in a list, from 0.
[Scenarios](scenarios.md) explains units, and how files and flags combine.
`

// OptionsMarkdown is the reference page: a table for each section, then for each shape.
func OptionsMarkdown(options, shapes []schema.Option) string {
	var titles []string
	rows := map[string][]string{}
	add := func(title, key string, o schema.Option) {
		if rows[title] == nil {
			titles = append(titles, title)
		}
		if o.Flag != "" {
			key += "`, `" + flagOf(o)
		}
		if o.Alias != "" {
			key += "`, `--" + o.Alias
		}
		escape := strings.NewReplacer("|", `\|`, "<", "&lt;").Replace
		rows[title] = append(rows[title], fmt.Sprintf("| `%s` | %s | %s |\n", key, escape(strings.Join(facts(o), "; ")), escape(o.Help)))
	}
	for _, o := range options {
		title, key := "Top level", o.Path
		if cut := strings.LastIndex(o.Path, "."); cut >= 0 {
			title, key = "`"+o.Path[:cut]+"`", o.Path[cut+1:]
		}
		add(title, key, o)
	}
	for _, o := range shapes {
		shape, key, _ := strings.Cut(o.Path, ".")
		add("Keys of a "+shape, key, o)
	}
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	for _, title := range titles {
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Value | Meaning |\n|---|---|---|\n%s", title, strings.Join(rows[title], ""))
	}
	return page.String()
}
