package schema

import (
	"reflect"
	"slices"
	"strings"
)

// An Option describes one key, for flags and the reference.
type Option struct {
	Path string `json:"path"` // with NAME for a map's key and N for a list's index
	// ShortPath is Path without the entry's name where that may be left out.
	ShortPath string   `json:"-"`
	Type      string   `json:"type"`
	Default   string   `json:"default,omitempty"`
	Range     string   `json:"range,omitempty"`
	Choices   []string `json:"choices,omitempty"`
	Flag      string   `json:"flag,omitempty"`
	Alias     string   `json:"alias,omitempty"` // It is an older name of the flag.
	Help      string   `json:"help"`

	// Shape names the type, such as a distribution, whose keys Shapes lists once for all its uses.
	Shape    string `json:"shape,omitempty"`
	Section  bool   `json:"section,omitempty"` // it holds further options
	Repeated bool   `json:"-"`                 // it takes a list
}

// HasFlag reports whether the command line has a flag for the option. A section that recurs, such
// as within a list, has its flags only where no name or index is needed.
func (o *Option) HasFlag() bool {
	return o.Flag != "" && !strings.Contains(o.ShortPath+".", ".NAME.") && !strings.Contains(o.ShortPath+".", ".N.")
}

// HasFlagNamed reports whether a name, without its dashes, is the option's flag or that flag's alias.
func (o *Option) HasFlagNamed(name string) bool {
	return name != "" && (name == o.Flag || name == o.Alias)
}

// Arguments writes an option's value as arguments of a command, with the flag of o. If o is nil, it uses --set and the path.
func Arguments(o *Option, path, value string) []string {
	switch {
	case o == nil:
		return []string{"--set", path + "=" + value}
	case o.Type != "bool":
		return []string{"--" + o.Flag, value}
	case value == "true":
		return []string{"--" + o.Flag}
	}
	return []string{"--" + o.Flag + "=" + value}
}

// Options lists the options of the struct that root points to, in order.
func Options(root any) []Option { return optionsOf(reflect.TypeOf(root).Elem()) }

// Shapes lists the keys of the types that can be written as a word or as a mapping.
// Each path begins with the type's name.
func Shapes(root any) []Option {
	var l lister
	l.list(reflect.TypeOf(root).Elem(), "", "")
	l.options = nil
	for i := 0; i < len(l.shapes); i++ { //nolint:intrange // listing one may find another
		name := typeName(l.shapes[i])
		l.list(l.shapes[i], name, name)
	}
	return l.options
}

func optionsOf(t reflect.Type) []Option {
	var l lister
	l.list(t, "", "")
	return l.options
}

type lister struct {
	options []Option
	shapes  []reflect.Type
	open    []reflect.Type // guards against a type that contains itself
}

func (l *lister) list(t reflect.Type, path, shortPath string) {
	if slices.Contains(l.open, t) {
		return
	}
	l.open = append(l.open, t)
	for _, f := range fieldsOf(t) {
		l.add(f, Join(path, f.key), Join(shortPath, f.key), shortPath)
	}
	l.open = l.open[:len(l.open)-1]
}

func (l *lister) add(f *field, path, shortPath, parentShortPath string) {
	// A key that both an entry and its parent have means the parent's.
	if slices.ContainsFunc(l.options, func(o Option) bool { return o.ShortPath == shortPath }) {
		shortPath = path
	}
	option := Option{
		Path: path, ShortPath: shortPath, Type: typeName(f.typ), Default: f.def, Choices: f.enum, Flag: f.flag, Alias: f.alias, Help: f.help,
		Repeated: f.typ.Kind() == reflect.Slice && !isUnit(f.typ),
	}
	if f.min+f.max+f.above != "" {
		option.Range = f.rangeText()
	}
	t := indirect(f.typ)
	for !isUnit(t) && (t.Kind() == reflect.Map || t.Kind() == reflect.Slice) {
		step := map[reflect.Kind]string{reflect.Map: "NAME", reflect.Slice: "N"}[t.Kind()]
		path = Join(path, step)
		shortPath = Join(shortPath, step)
		t = indirect(t.Elem())
	}
	if f.each != "" {
		shortPath = parentShortPath
	}
	if isUnit(t) && !isScalar(t) {
		option.Shape = typeName(t)
		if !slices.Contains(l.shapes, t) {
			l.shapes = append(l.shapes, t)
		}
	}
	option.Section = !isUnit(t) && t.Kind() == reflect.Struct
	l.options = append(l.options, option)
	if option.Section {
		l.list(t, path, shortPath)
	}
}

func typeName(t reflect.Type) string {
	t = indirect(t)
	switch kind := t.Kind(); {
	case isUnit(t):
		return strings.ToLower(plainName(t))
	case kind == reflect.Slice:
		return "list of " + typeName(t.Elem())
	case kind == reflect.Map:
		return typeName(t.Elem()) + " by name"
	case kind == reflect.Struct:
		return "section"
	case kind == reflect.String:
		return "text"
	case kind == reflect.Bool:
		return "bool"
	case kind == reflect.Float64 || kind == reflect.Float32:
		return "number"
	}
	return "integer"
}

// plainName is a type's name; for a generic one such as Range[pkg.Duration], it is "Duration-Range".
// Plain numbers go without saying.
func plainName(t reflect.Type) string {
	name, argument, generic := strings.Cut(strings.TrimSuffix(t.Name(), "]"), "[")
	if !generic {
		return name
	}
	return strings.TrimPrefix(argument[strings.LastIndex(argument, ".")+1:]+"-"+name, "float64-")
}
