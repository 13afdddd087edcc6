package jinja

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// A Value is a Python value: nil, a bool, an int, a float64, a string, a List or a *Dict.
type Value any

// A List is a Python list.
type List []Value

// A Dict keeps its keys in the order in which they were written.
type Dict struct {
	Keys   []string
	Values List
}

// Get looks a key up.
func (d *Dict) Get(key string) (Value, bool) {
	if i := slices.Index(d.Keys, key); i >= 0 {
		return d.Values[i], true
	}
	return nil, false
}

// Set adds a key, or replaces its value.
func (d *Dict) Set(key string, v Value) {
	if i := slices.Index(d.Keys, key); i >= 0 {
		d.Values[i] = v
		return
	}
	d.Keys = append(d.Keys, key)
	d.Values = append(d.Values, v)
}

// FromJSON reads valid JSON.
func FromJSON(text string) Value { return fromJSON(gjson.Parse(text)) }

func fromJSON(j gjson.Result) Value {
	switch {
	case j.IsArray():
		list := List{}
		for _, item := range j.Array() {
			list = append(list, fromJSON(item))
		}
		return list
	case j.IsObject():
		dict := new(Dict)
		j.ForEach(func(key, value gjson.Result) bool {
			dict.Set(key.Str, fromJSON(value))
			return true
		})
		return dict
	case j.Type == gjson.Number:
		if n, err := strconv.Atoi(j.Raw); err == nil {
			return n
		}
	}
	return j.Value()
}

// Text writes a value as Python's str does.
func Text(v Value) string {
	if s, ok := v.(string); ok {
		return s
	}
	var b strings.Builder
	represent(&b, v)
	return b.String()
}

// printed is Text for a template's output. Python would write a null as "None", and that word would go in a prompt or an answer.
func printed(v Value) string {
	if holdsNull(v) {
		failf("it prints a value that is null; mend the row, or write (value or '') in the template")
	}
	return Text(v)
}

func holdsNull(v Value) bool {
	switch v := v.(type) {
	case List:
		return slices.ContainsFunc(v, holdsNull)
	case *Dict:
		return holdsNull(v.Values)
	}
	return v == nil
}

func represent(b *strings.Builder, v Value) {
	switch v := v.(type) {
	case nil:
		b.WriteString("None")
	case bool:
		b.WriteString(map[bool]string{true: "True", false: "False"}[v])
	case int:
		b.WriteString(strconv.Itoa(v))
	case float64:
		b.WriteString(floatText(v))
	case string:
		quote(b, v)
	case List:
		b.WriteByte('[')
		for i, item := range v {
			separate(b, i)
			represent(b, item)
		}
		b.WriteByte(']')
	case *Dict:
		b.WriteByte('{')
		for i, key := range v.Keys {
			separate(b, i)
			quote(b, key)
			b.WriteString(": ")
			represent(b, v.Values[i])
		}
		b.WriteByte('}')
	case undefined:
		v.fail()
	}
}

func separate(b *strings.Builder, i int) {
	if i > 0 {
		b.WriteString(", ")
	}
}

func floatText(f float64) string {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func quote(b *strings.Builder, s string) {
	mark := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		mark = '"'
	}
	b.WriteRune(mark)
	for _, c := range s {
		switch i := strings.IndexRune("\n\r\t\\", c); {
		case i >= 0:
			b.WriteString(`\` + `nrt\`[i:i+1])
		case c == mark:
			b.WriteString(`\` + string(c))
		case unicode.IsPrint(c):
			b.WriteRune(c)
		case c < 0x100:
			fmt.Fprintf(b, `\x%02x`, c)
		case c < 0x10000:
			fmt.Fprintf(b, `\u%04x`, c)
		default:
			fmt.Fprintf(b, `\U%08x`, c)
		}
	}
	b.WriteRune(mark)
}

// undefined stands for a name or member that is not there. Only `is defined` and `default` accept it.
type undefined struct{ problem string }

func (u undefined) fail() { failf("%s", u.problem) }

func defined(v Value) Value {
	if u, ok := v.(undefined); ok {
		u.fail()
	}
	return v
}

func truthy(v Value) bool {
	switch v := defined(v).(type) {
	case nil:
		return false
	case string:
		return v != ""
	case List:
		return len(v) > 0
	case *Dict:
		return len(v.Keys) > 0
	}
	n, _ := number(v)
	return n != 0
}

func number(v Value) (float64, bool) {
	switch v := v.(type) {
	case int:
		return float64(v), true
	case float64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// Equal compares as Python's == does.
func Equal(a, b Value) bool {
	if x, ok := number(a); ok {
		y, ok := number(b)
		return ok && x == y
	}
	switch a := a.(type) {
	case List:
		b, ok := b.(List)
		return ok && slices.EqualFunc(a, b, Equal)
	case *Dict:
		b, ok := b.(*Dict)
		return ok && len(a.Keys) == len(b.Keys) && !slices.ContainsFunc(a.Keys, func(key string) bool {
			x, _ := a.Get(key)
			y, found := b.Get(key)
			return !found || !Equal(x, y)
		})
	}
	return a == b
}

// items lists what a loop over v sees.
func items(v Value) (list List) {
	switch v := defined(v).(type) {
	case List:
		return v
	case string:
		for _, c := range v {
			list = append(list, string(c))
		}
	case *Dict:
		for _, key := range v.Keys {
			list = append(list, key)
		}
	default:
		failf("%s is not a list", brief(v))
	}
	return list
}

func as[T any](v Value, kind string) T {
	typed, ok := defined(v).(T)
	if !ok {
		failf("%s is not %s", brief(v), kind)
	}
	return typed
}

func asText(v Value) string { return as[string](v, "text") }
func asInt(v Value) int     { return as[int](v, "a whole number") }

func brief(v Value) string {
	var b strings.Builder
	represent(&b, v)
	return fmt.Sprintf("%.40s", b.String())
}

// IsSpace reports whether Python takes c for white space.
func IsSpace(c rune) bool { return unicode.IsSpace(c) || 0x1c <= c && c <= 0x1f }

// Strip is Python's str.strip.
func Strip(s string) string { return strings.TrimFunc(s, IsSpace) }
