package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
)

// entries is a map that is being patched and whose field has an each tag, such as the clients.
// A key written on its parent applies to every entry.
type entries struct {
	patcher *patcher
	value   reflect.Value
	field   *field
	path    string
}

// apply takes the keys written on the map's parent, and the entries written by
// name (nil if none are). An entry's own key beats the parent's, except that a
// shared total is divided last.
func (e entries) apply(named *Node, forAll []*Node) error {
	if named != nil && named.Kind == Mapping {
		if err := e.declare(named); err != nil {
			return err
		}
	}
	if len(forAll) > 0 && e.value.Len() == 0 {
		e.add(e.field.each, forAll[0].Origin)
	}
	if err := e.spread(forAll, false); err != nil {
		return err
	}
	if named != nil {
		if err := e.patcher.apply(e.value, e.field, named, e.path); err != nil {
			return err
		}
	}
	return e.spread(forAll, true)
}

// declare adds the named entries, in place of an unnamed one that nobody has touched.
func (e entries) declare(named *Node) error {
	unnamed := reflect.ValueOf(e.field.each)
	_, written := e.patcher.origins[Join(e.path, e.field.each)]
	if entry := e.value.MapIndex(unnamed); entry.IsValid() && !written && len(named.Children) > 0 &&
		equal(entry.Elem(), defaultOf(entry.Type().Elem())) {
		e.value.SetMapIndex(unnamed, reflect.Value{})
	}
	for _, child := range named.Children {
		if child.Kind == Null || e.value.MapIndex(reflect.ValueOf(child.Key)).IsValid() {
			continue
		}
		// A typo in a dotted path would otherwise add an entry in silence.
		if child.partial && len(child.Key) > 3 {
			if near, ok := badinput.Nearest(child.Key, e.names()); ok {
				return child.Errorf(e.path, "nothing is named %q; did you mean %q? To add it, write %s={…}", child.Key, near, Join(e.path, child.Key))
			}
		}
		e.add(child.Key, child.Origin)
	}
	return nil
}

func (e entries) add(name string, at Origin) {
	if e.value.IsNil() {
		e.value.Set(reflect.MakeMap(e.value.Type()))
	}
	e.value.SetMapIndex(reflect.ValueOf(name), newDefault(e.value.Type().Elem().Elem()).Addr())
	e.patcher.origins[Join(e.path, name)] = at
}

func (e entries) names() []string {
	var names []string
	for _, key := range sortedKeys(e.value) {
		names = append(names, key.String())
	}
	return names
}

func (e entries) fieldOf(name string, f *field) reflect.Value {
	return e.value.MapIndex(reflect.ValueOf(name)).Elem().FieldByIndex(f.index)
}

// spread applies the keys that are shared totals, or else all the others.
func (e entries) spread(keys []*Node, totals bool) error {
	for _, n := range keys {
		if f := fieldNamed(e.value.Type().Elem().Elem(), n.Key); (f.spread == "share") == totals {
			if err := e.spreadKey(f, n); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e entries) spreadKey(f *field, n *Node) error {
	names := e.names()
	if f.spread == "refuse" && len(names) > 1 {
		return n.Errorf(f.key, "this could mean any of %s; say which, as in %s",
			strings.Join(names, ", "), Join(Join(e.path, names[0]), f.key))
	}
	shares := e.shares(names, f)
	for i, name := range names {
		path := Join(e.path, name)
		if _, known := e.patcher.origins[path]; !known {
			e.patcher.origins[path] = n.Origin
		}
		v := e.fieldOf(name, f)
		if err := e.patcher.apply(v, f, n, Join(path, f.key)); err != nil {
			return err
		}
		if shares != nil {
			v.SetFloat(v.Float() * shares[i])
		}
	}
	return nil
}

// shares is each entry's part of a total: as now, or equal if none has any.
func (e entries) shares(names []string, f *field) []float64 {
	if f.spread != "share" {
		return nil
	}
	total := 0.0
	for _, name := range names {
		total += e.weight(name, f)
	}
	shares := slices.Repeat([]float64{1 / float64(len(names))}, len(names))
	for i, name := range names {
		if total > 0 {
			shares[i] = e.weight(name, f) / total
		}
	}
	return shares
}

// weight is an entry's value of a shared key, however it is written.
func (e entries) weight(name string, f *field) float64 {
	if own := e.fieldOf(name, f).Float(); own != 0 || f.orProduct == nil {
		return own
	}
	product := 1.0
	for _, key := range f.orProduct {
		factor, _ := numberOf(e.fieldOf(name, fieldNamed(e.value.Type().Elem().Elem(), key)))
		product *= factor
	}
	return product
}

// unknownKey offers the nearest key of the section, or the section that the key belongs in.
func unknownKey(t reflect.Type, n *Node, path string) error {
	fields := fieldsOf(t)
	if each, entryType := eachField(t); each != nil {
		fields = slices.Concat(fields, fieldsOf(entryType))
	}
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	for _, option := range optionsOf(t) {
		key := strings.ReplaceAll(n.Key, "-", "_")
		if strings.HasSuffix(option.Path, "."+key) || option.HasFlagNamed(strings.ReplaceAll(key, "_", "-")) {
			return n.Errorf(Join(path, n.Key), "unknown key; did you mean %s?", strings.TrimPrefix(path+"."+option.ShortPath, "."))
		}
	}
	return n.Errorf(Join(path, n.Key), "unknown key; %s", badinput.Suggest(n.Key, keys))
}
