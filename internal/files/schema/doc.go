// Package schema makes one tagged struct field into an option: a YAML key, a
// flag, a --set path, a line of the reference and a property of the JSON Schema.
//
// A field is a bool, number, string, unit (a type with UnmarshalText and
// String), struct, pointer to one of these (optional), slice, or map keyed by
// name whose values are pointers to structs or plain values. A struct that is
// also a unit can be written as a scalar or as a mapping; String returns ""
// for a value with no scalar form. The tags:
//
//	yaml     the key; ",inline" lifts a struct's fields into its parent
//	help     one or two sentences (required)
//	default  as a user would write it
//	min, max inclusive bounds, as a user would write them
//	above    an exclusive lower bound
//	enum     the allowed words, separated by commas; any letter case is accepted
//	flag     a command-line flag, for the few options that deserve one
//	alias    an older name of that flag, which is accepted and left out of the help
//	short    "true": a scalar written for the whole struct sets this field
//	path     "true": relative to the file that names it; "maybe": only if it exists there
//	secret   "true": never written out
//	any      "true": a mapping or list written for one of its values is passed on as JSON text
//	each     on a map: its entries' keys may be written on the parent, and then
//	         apply to every entry, or to a new one with the tag's value as its name
//	spread   how such a key treats several entries: "share" divides a number in
//	         proportion to their values, "refuse" asks which entry is meant
//	or_product
//	         on a shared key: the keys whose product is an entry's value where that is 0
//	hint     added to the error for a value that cannot be read
package schema
