package schema

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/loadline/loadline/internal/files/badinput"
)

const maxErrorsShown = 10

// A Warning says that an option was set and has no effect.
type Warning struct{ Path, Text string }

// Validate checks a document against its tags and then, if it passes, calls check.
func Validate(root any, origins Origins, check func(*Checker)) (warnings []Warning, err error) {
	var ck Checker
	rootPlace(root).walk(func(p place) bool {
		switch {
		case p.value.Kind() == reflect.Pointer && p.value.IsNil() && !p.def.IsValid():
			ck.errors = append(ck.errors, origins.Of(p.path).Errorf(p.path, "this entry is nil"))
		case isScalar(p.value.Type()) && !p.isDefault():
			if err := p.field.checkRange(p.value); err != nil {
				ck.errors = append(ck.errors, origins.Of(p.path).Errorf(p.path, "%v", err))
			}
		}
		return true
	})
	if ck.errors == nil {
		check(&ck)
	}
	Locate(root, origins, ck.errors...)
	// Sorted, because a check may have gone through a map.
	slices.SortFunc(ck.errors, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return noEffect(root, origins, ck.unused), errors.Join(ck.errors[:min(len(ck.errors), maxErrorsShown)]...)
}

func noEffect(root any, origins Origins, unusedFields []unusedField) []Warning {
	if len(unusedFields) == 0 {
		return nil
	}
	byField := map[any]string{}
	for _, f := range slices.Backward(unusedFields) {
		byField[f.field] = f.text
	}
	var warnings []Warning
	rootPlace(root).walk(func(p place) bool {
		if !p.value.CanAddr() {
			return true
		}
		reason, unused := byField[p.value.Addr().Interface()]
		if unused && !p.isDefault() {
			warnings = append(warnings, Warning{p.path, fmt.Sprintf("%s has no effect: %s.", origins.describe(p.path), reason)})
		}
		return !unused
	})
	return warnings
}

func (o Origins) describe(path string) string {
	if at := o.Of(path); at.Source != "" {
		return fmt.Sprintf("%s (%s)", path, at)
	}
	return path
}

// Locate gives each badinput.Field error the path and origin of its field, in place.
func Locate(root any, origins Origins, errs ...error) {
	byField := map[any][]*badinput.Error{}
	for _, err := range errs {
		if bad, ok := errors.AsType[*badinput.Error](err); ok && bad.Field != nil {
			byField[bad.Field] = append(byField[bad.Field], bad)
		}
	}
	rootPlace(root).walk(func(p place) bool {
		if p.value.CanAddr() {
			pointer := p.value.Addr().Interface()
			for _, bad := range byField[pointer] {
				at := origins.Of(p.path)
				*bad = badinput.Error{Source: at.Source, Line: at.Line, Key: p.path, Message: bad.Message}
			}
			delete(byField, pointer)
		}
		return len(byField) > 0
	})
}
