package schema

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A field is a struct field with its tags read.
type field struct {
	key   string
	index []int
	typ   reflect.Type

	help, def, min, max, above string
	flag, path, each, spread   string
	alias, hint                string
	enum, orProduct            []string
	short, secret, anyJSON     bool
}

var fieldsByType sync.Map // reflect.Type → []*field

// fieldsOf lists a struct's options in order, those of inlined structs included.
func fieldsOf(t reflect.Type) []*field {
	if t.Kind() != reflect.Struct {
		return nil
	}
	if known, ok := fieldsByType.Load(t); ok {
		fields, _ := known.([]*field)
		return fields
	}
	var fields []*field
	for sf := range t.Fields() {
		switch key := sf.Tag.Get("yaml"); key {
		case "", "-":
		case ",inline":
			for _, inner := range fieldsOf(sf.Type) {
				lifted := *inner
				lifted.index = slices.Concat(sf.Index, inner.index)
				fields = append(fields, &lifted)
			}
		default:
			fields = append(fields, readTags(key, sf))
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func readTags(key string, sf reflect.StructField) *field {
	tag := sf.Tag.Get
	f := &field{
		key: key, index: sf.Index, typ: sf.Type,
		help: tag("help"), def: tag("default"), min: tag("min"), max: tag("max"), above: tag("above"),
		flag: tag("flag"), alias: tag("alias"), path: tag("path"), each: tag("each"), spread: tag("spread"), hint: tag("hint"),
		short: tag("short") == "true", secret: tag("secret") == "true", anyJSON: tag("any") == "true",
	}
	if words := tag("enum"); words != "" {
		f.enum = strings.Split(words, ",")
	}
	if keys := tag("or_product"); keys != "" {
		f.orProduct = strings.Split(keys, ",")
	}
	return f
}

func findField(t reflect.Type, matches func(*field) bool) *field {
	fields := fieldsOf(t)
	if i := slices.IndexFunc(fields, matches); i >= 0 {
		return fields[i]
	}
	return nil
}

// fieldNamed takes a key in any letter case, with hyphens or underscores.
func fieldNamed(t reflect.Type, key string) *field {
	key = strings.ReplaceAll(key, "-", "_")
	return findField(t, func(f *field) bool { return strings.EqualFold(strings.ReplaceAll(f.key, "-", "_"), key) })
}

func shortField(t reflect.Type) *field { return findField(t, func(f *field) bool { return f.short }) }

// eachField returns the map whose entries' keys may be written on t, and the entries' type.
func eachField(t reflect.Type) (*field, reflect.Type) {
	if f := findField(t, func(f *field) bool { return f.each != "" }); f != nil {
		return f, indirect(f.typ.Elem())
	}
	return nil, nil
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func isUnit(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// isScalar reports whether t can only be written as one word.
func isScalar(t reflect.Type) bool {
	if isUnit(t) {
		return len(fieldsOf(t)) == 0
	}
	return !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Pointer, reflect.Map, reflect.Slice}, t.Kind())
}

// SetDefaults gives the struct that section points to its defaults.
func SetDefaults(section any) { setDefaults(reflect.ValueOf(section).Elem()) }

func setDefaults(v reflect.Value) {
	v.SetZero()
	for _, f := range fieldsOf(v.Type()) {
		f.reset(v.FieldByIndex(f.index))
	}
}

func (f *field) reset(v reflect.Value) {
	setDefaults(v)
	if f.def == "" {
		return
	}
	p := patcher{origins: Origins{}}
	if err := p.apply(v, f, flagValue(Origin{Source: "default"}, f.def), f.key); err != nil {
		panic(fmt.Sprintf("schema: %v", err))
	}
}

var defaultsByType sync.Map // reflect.Type → reflect.Value, never changed

func defaultOf(t reflect.Type) reflect.Value {
	known, ok := defaultsByType.Load(t)
	if !ok {
		known, _ = defaultsByType.LoadOrStore(t, newDefault(t))
	}
	v, _ := known.(reflect.Value)
	return v
}

// newDefault makes an addressable t with its defaults.
func newDefault(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	setDefaults(v)
	return v
}
