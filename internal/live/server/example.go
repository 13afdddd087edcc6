package server

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Limits on an example, since a short schema can describe an endless or enormous value.
const (
	maxSchemaBytes  = 1 << 20
	maxExampleSteps = 2000
	maxExampleDepth = 32
	maxExampleBytes = 64 << 10
)

// An example is the simplest JSON value that fits a schema. It heeds types, required properties, enum, const,
// local $ref, the first branch of anyOf and its kin, and lower bounds. It does not heed pattern or format.
type example struct {
	root     gjson.Result
	json     []byte
	wordsAt  int // inside the first string that may hold any text, or -1
	steps    int
	tooLarge bool
}

func (e *example) write(schema gjson.Result, depth int) {
	e.steps++
	e.tooLarge = e.tooLarge || e.steps > maxExampleSteps || depth > maxExampleDepth || len(e.json) > maxExampleBytes
	if e.tooLarge {
		return
	}
	if ref, ok := strings.CutPrefix(schema.Get("$ref").Str, "#"); ok {
		target := e.root
		for key := range strings.FieldsFuncSeq(ref, func(c rune) bool { return c == '/' }) {
			target = target.Get(gjson.Escape(key))
		}
		e.write(target, depth+1)
		return
	}
	for _, path := range []string{"const", "enum.0"} {
		if value := schema.Get(path); value.Exists() {
			e.json = append(e.json, value.Raw...)
			return
		}
	}
	// A branch that allows null ends a schema that refers to itself.
	for _, path := range []string{`anyOf.#(type=="null")`, "anyOf.0", "oneOf.0", "allOf.0"} {
		if branch := schema.Get(path); branch.Exists() && !schema.Get("properties").Exists() {
			e.write(branch, depth+1)
			return
		}
	}
	switch cmp.Or(schema.Get("type").Str, schema.Get("type.0").Str) {
	case "string":
		e.writeString(schema)
	case "integer", "number":
		e.json = strconv.AppendFloat(e.json, exampleNumber(schema), 'f', -1, 64)
	case "boolean":
		e.json = append(e.json, "false"...)
	case "null":
		e.json = append(e.json, "null"...)
	case "array":
		e.writeArray(schema, depth)
	default:
		e.writeObject(schema, depth)
	}
}

func (e *example) writeString(schema gjson.Result) {
	shortest := min(max(0, schema.Get("minLength").Int()), maxExampleBytes)
	e.json = append(e.json, '"')
	isFree := shortest <= 1 && !schema.Get("maxLength").Exists()
	if isFree && e.wordsAt < 0 {
		e.wordsAt = len(e.json)
	} else {
		e.json = append(e.json, strings.Repeat("a", int(shortest))...)
	}
	e.json = append(e.json, '"')
}

// exampleNumber is 0, or the nearest number within the bounds.
func exampleNumber(schema gjson.Result) float64 {
	bound := func(name string, otherwise float64) float64 {
		if value := schema.Get(name); value.Type == gjson.Number && math.Abs(value.Num) < 1e15 {
			return value.Num
		}
		return otherwise
	}
	above, below := bound("exclusiveMinimum", math.Inf(-1)), bound("exclusiveMaximum", math.Inf(1))
	low := max(math.Ceil(bound("minimum", above)), math.Floor(above)+1)
	high := min(math.Floor(bound("maximum", below)), math.Ceil(below)-1)
	if low > high { // no whole number fits
		return (bound("minimum", above) + bound("maximum", below)) / 2
	}
	return min(max(0, low), high)
}

func (e *example) writeArray(schema gjson.Result, depth int) {
	e.json = append(e.json, '[')
	items, count := schema.Get("items"), schema.Get("minItems").Int()
	for i := int64(0); i < count && !e.tooLarge; i++ {
		if i > 0 {
			e.json = append(e.json, ',')
		}
		e.write(items, depth+1)
	}
	e.json = append(e.json, ']')
}

// writeObject writes the required properties, and an optional string if the words have no other place.
func (e *example) writeObject(schema gjson.Result, depth int) {
	e.json = append(e.json, '{')
	add := func(name, property gjson.Result) {
		if e.json[len(e.json)-1] != '{' {
			e.json = append(e.json, ',')
		}
		e.json = append(append(e.json, encode(name.String())...), ':')
		e.write(property, depth+1)
	}
	properties, written := schema.Get("properties"), map[string]bool{}
	if required := schema.Get("required"); required.IsArray() {
		required.ForEach(func(_, name gjson.Result) bool {
			written[name.Str] = true
			add(name, properties.Get(gjson.Escape(name.Str)))
			return !e.tooLarge
		})
	}
	properties.ForEach(func(name, property gjson.Result) bool {
		if e.wordsAt < 0 && !written[name.Str] && property.Get("type").Str == "string" {
			add(name, property)
		}
		return e.wordsAt < 0 && !e.tooLarge
	})
	e.json = append(e.json, '}')
}
