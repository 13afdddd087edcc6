package schema

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
)

// A place is one value in a document, with what it would be by default.
type place struct {
	path       string
	field      *field
	value, def reflect.Value
}

func rootPlace(root any) place {
	v := reflect.ValueOf(root).Elem()
	return place{field: &field{}, value: v, def: defaultOf(v.Type())}
}

func (p place) isDefault() bool { return p.def.IsValid() && equal(p.value, p.def) }

// deref follows a pointer that is set. An optional scalar has no default to equal.
func (p place) deref() place {
	if p.value.Kind() == reflect.Pointer && !p.value.IsNil() {
		p.value = p.value.Elem()
		p.def = reflect.Value{}
	}
	return p
}

// children lists a struct's fields, a list's items or a map's entries, each with its key.
func (p place) children(yield func(string, place) bool) {
	v := p.value
	switch {
	case isScalar(v.Type()):
	case v.Kind() == reflect.Struct:
		def := p.def
		if !def.IsValid() || isUnit(v.Type()) {
			def = defaultOf(v.Type())
		}
		for _, f := range fieldsOf(v.Type()) {
			if !yield(f.key, place{Join(p.path, f.key), f, v.FieldByIndex(f.index), def.FieldByIndex(f.index)}) {
				return
			}
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			if key := strconv.Itoa(i); !yield(key, place{path: Join(p.path, key), field: p.field, value: v.Index(i)}) {
				return
			}
		}
	case v.Kind() == reflect.Map:
		for _, name := range sortedKeys(v) {
			if key := formatScalar(name); !yield(key, place{path: Join(p.path, key), field: p.field, value: v.MapIndex(name)}) {
				return
			}
		}
	}
}

// walk visits p and, while visit returns true, all that is in it.
func (p place) walk(visit func(place) bool) {
	if !visit(p) {
		return
	}
	if p.value.Kind() == reflect.Pointer && !p.value.IsNil() {
		p.deref().walk(visit)
		return
	}
	for _, child := range p.children {
		child.walk(visit)
	}
}

func sortedKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		if x, ok := numberOf(a); ok {
			y, _ := numberOf(b)
			return cmp.Compare(x, y)
		}
		return cmp.Compare(a.String(), b.String())
	})
	return keys
}

func equal(a, b reflect.Value) bool {
	if kind := a.Kind(); (kind == reflect.Slice || kind == reflect.Map) && a.Len() == 0 {
		return b.Len() == 0
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

// Clone returns a copy of a document that shares none of its exported memory.
func Clone[T any](root *T) *T {
	clone := *root
	detach(reflect.ValueOf(&clone).Elem())
	return &clone
}

// detach replaces all that the addressable v refers to with copies.
func detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				detach(v.Field(i))
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(detached(v.Elem()).Addr())
	case kind == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case kind == reflect.Map && !v.IsNil():
		clone := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, entry := range v.Seq2() {
			clone.SetMapIndex(key, detached(entry))
		}
		v.Set(clone)
	}
}

func detached(v reflect.Value) reflect.Value {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	detach(clone)
	return clone
}
