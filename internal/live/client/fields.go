package client

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/scenario"
)

// fields are a JSON object's, in order. Each value is JSON text.
type fields []field

type field struct{ name, value string }

func fieldsOf(extra map[string]scenario.JSON) fields {
	var all fields
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		all = append(all, field{name, string(extra[name])})
	}
	return all
}

// get returns "" for a field that is not there.
func (all fields) get(name string) string {
	if i := slices.IndexFunc(all, func(f field) bool { return f.name == name }); i >= 0 {
		return all[i].value
	}
	return ""
}

// set replaces or adds a field, or removes it if the value is null.
func (all *fields) set(name, value string) {
	*all = slices.DeleteFunc(*all, func(f field) bool { return f.name == name })
	if value != "null" {
		*all = append(*all, field{name, value})
	}
}

// with adds the fields of a JSON object, and reports whether it is one.
func (all fields) with(object []byte) (fields, bool) {
	if len(object) == 0 {
		return all, true
	}
	if !json.Valid(object) || !gjson.ParseBytes(object).IsObject() {
		return nil, false
	}
	var added fields
	gjson.ParseBytes(object).ForEach(func(name, value gjson.Result) bool {
		added = append(added, field{name.Str, value.Raw})
		return true
	})
	kept := slices.DeleteFunc(slices.Clone(all), func(f field) bool { return added.get(f.name) != "" })
	return append(kept, added...), true
}
