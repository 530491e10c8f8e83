package codec

import (
	"encoding"
	"errors"
	"reflect"
	"strconv"
	"strings"
)

type unmarshaler interface{ UnmarshalJSON([]byte) error }

// Decode stores the value in what target points to, much as encoding/json
// does. It differs in ways that suit data sets: text and numbers convert to one
// another, since CSV has only text, and a field needs a value unless it can be
// nil or is tagged omitempty or omitzero.
func (r Raw) Decode(target any) error {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return errors.New("decoding needs a pointer")
	}
	if !r.Valid() {
		return errors.New("not valid JSON: " + strconv.Quote(r.excerpt()))
	}
	return decode(r.trimmed(), pointer.Elem())
}

// Prepare does ahead of time what decoding a type needs once.
func Prepare(target reflect.Type) {
	if target.Kind() == reflect.Struct {
		reflect.PointerTo(target)
		fieldsOf(target)
	}
}

func decode(r Raw, target reflect.Value) error {
	if target.Type().PkgPath() != "" {
		switch custom := target.Addr().Interface().(type) {
		case *Raw:
			*custom = r
			return nil
		case unmarshaler:
			return custom.UnmarshalJSON([]byte(r))
		case encoding.TextUnmarshaler:
			return custom.UnmarshalText([]byte(r.Text()))
		}
	}
	switch kind := target.Kind(); {
	case r == "null" && nullable(target), r == `""` && kind == reflect.Pointer && target.Type().Elem().Kind() != reflect.String:
		target.SetZero()
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return decode(r, target.Elem())
	case kind == reflect.Interface && target.NumMethod() == 0:
		target.Set(reflect.ValueOf(r.Any()))
	case kind == reflect.Struct && r.startsWith('{'):
		return decodeStruct(r, target)
	case kind == reflect.Map && r.startsWith('{'):
		return decodeMap(r, target)
	case (kind == reflect.Slice || kind == reflect.Array) && r.startsWith('['):
		return decodeList(r, target)
	case r == "null" || r.startsWith('{') || r.startsWith('[') || !decodeScalar(r.Text(), target):
		return mismatch(r, target)
	}
	return nil
}

func mismatch(r Raw, target reflect.Value) error {
	return errors.New(r.excerpt() + " does not fit " + target.Type().String())
}

func (r Raw) excerpt() string {
	const shown = 60
	if len(r) > shown {
		return string(r[:shown]) + "…"
	}
	return string(r)
}

func nullable(target reflect.Value) bool {
	kind := target.Kind()
	return kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
}

func decodeScalar(text string, target reflect.Value) bool {
	switch trimmed := strings.TrimSpace(text); {
	case target.Kind() == reflect.String:
		target.SetString(text)
		return true
	case target.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(trimmed)
		target.SetBool(truth)
		return err == nil
	case target.CanInt():
		number, err := strconv.ParseInt(trimmed, 10, target.Type().Bits())
		target.SetInt(number)
		return err == nil
	case target.CanUint():
		number, err := strconv.ParseUint(trimmed, 10, target.Type().Bits())
		target.SetUint(number)
		return err == nil
	case target.CanFloat():
		number, err := strconv.ParseFloat(trimmed, target.Type().Bits())
		target.SetFloat(number)
		return err == nil
	}
	return false
}

func decodeStruct(r Raw, target reflect.Value) error {
	type member struct {
		key   string
		value Raw
	}
	members := make([]member, 0, 8)
	for key, value := range r.Members() {
		members = append(members, member{key, value})
	}
	for _, f := range fieldsOf(target.Type()) {
		if !f.exported {
			return errors.New("field " + f.name + ` cannot be set: export it, or tag it json:"-"`)
		}
		var value Raw
		for _, m := range members {
			if m.key == f.name || value == "" && len(m.key) == len(f.name) && strings.EqualFold(m.key, f.name) {
				value = m.value
			}
		}
		place, optional := target.FieldByIndex(f.index), f.omitEmpty || f.omitZero
		switch {
		case optional && (value == "" || value == "null" || value == `""`) && place.Type() != reflect.TypeFor[Raw]():
		case value != "":
			if err := decode(value, place); err != nil {
				return within(f.name, err)
			}
		case !optional && place.Kind() != reflect.Pointer:
			var keys []string
			for _, m := range members {
				keys = append(keys, m.key)
			}
			return errors.New("there is no " + f.name + " among its keys (" + strings.Join(keys, ", ") +
				"); if it may be absent, make the field a pointer or tag it omitzero")
		}
	}
	return nil
}

func decodeMap(r Raw, target reflect.Value) error {
	target.Set(reflect.MakeMap(target.Type()))
	for name, member := range r.Members() {
		key, value := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		if !decodeScalar(name, key) {
			return mismatch(Raw(name), key)
		}
		if err := decode(member, value); err != nil {
			return within(name, err)
		}
		target.SetMapIndex(key, value)
	}
	return nil
}

func decodeList(r Raw, target reflect.Value) error {
	length := 0
	for range r.Elements() {
		length++
	}
	if target.Kind() == reflect.Slice {
		target.Set(reflect.MakeSlice(target.Type(), length, length))
	} else if length != target.Len() {
		return mismatch(r, target)
	}
	i := 0
	for element := range r.Elements() {
		if err := decode(element, target.Index(i)); err != nil {
			return within("element "+strconv.Itoa(i), err)
		}
		i++
	}
	return nil
}

func within(place string, err error) error { return errors.New(place + ": " + err.Error()) }

// Any returns the value as nil, bool, float64, string, []any or map[string]any.
func (r Raw) Any() any {
	switch r = r.trimmed(); {
	case r == "" || r == "null":
		return nil
	case r == "true" || r == "false":
		return r == "true"
	case r.startsWith('"'):
		return r.Text()
	case r.startsWith('['):
		list := []any{}
		for element := range r.Elements() {
			list = append(list, element.Any())
		}
		return list
	case r.startsWith('{'):
		object := map[string]any{}
		for key, value := range r.Members() {
			object[key] = value.Any()
		}
		return object
	}
	number, _ := strconv.ParseFloat(string(r), 64)
	return number
}
