package codec

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// field is a struct field as JSON sees it.
type field struct {
	name      string
	index     []int
	exported  bool
	omitEmpty bool
	omitZero  bool
}

var (
	knownFields = map[reflect.Type][]field{}
	fieldsLock  sync.Mutex
)

func fieldsOf(structure reflect.Type) []field {
	fieldsLock.Lock()
	defer fieldsLock.Unlock()
	fields, known := knownFields[structure]
	if !known {
		fields = declaredFields(structure)
		knownFields[structure] = fields
	}
	return fields
}

// declaredFields honours json tags, and flattens embedded structs.
func declaredFields(structure reflect.Type) []field {
	var fields, promoted []field
	for i := range structure.NumField() {
		declared := structure.Field(i)
		tag := declared.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-" || declared.Name == "_":
		case name == "" && declared.Anonymous && declared.Type.Kind() == reflect.Struct:
			for _, inner := range declaredFields(declared.Type) {
				inner.index = append([]int{i}, inner.index...)
				promoted = append(promoted, inner)
			}
		default:
			if name == "" {
				name = declared.Name
			}
			fields = append(fields, field{
				name: name, index: []int{i}, exported: declared.IsExported(),
				omitEmpty: strings.Contains(options, "omitempty"), omitZero: strings.Contains(options, "omitzero"),
			})
		}
	}
	for _, inner := range promoted {
		if !slices.ContainsFunc(fields, func(outer field) bool { return outer.name == inner.name }) {
			fields = append(fields, inner)
		}
	}
	return fields
}

func (f field) omits(value reflect.Value) bool {
	if kind := value.Kind(); f.omitEmpty && (kind == reflect.Slice || kind == reflect.Map) {
		return value.Len() == 0
	}
	return (f.omitZero || f.omitEmpty && value.Kind() != reflect.Struct) && value.IsZero()
}
