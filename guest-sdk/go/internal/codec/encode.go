package codec

import (
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Tagged is a value that the ABI writes as an object with a "$" key.
type Tagged interface{ AppendTag(Object) Object }

type marshaler interface{ MarshalJSON() ([]byte, error) }

// Object is a JSON object being written. Like a slice, it is extended by
// using what its methods return. They panic on a value that JSON cannot hold.
type Object []byte

// NewObject returns an empty object with room for a usual request.
func NewObject() Object { return append(make([]byte, 0, 256), '{') }

// Close returns the finished JSON.
func (o Object) Close() []byte { return append(o, '}') }

func (o Object) key(name string) []byte {
	if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(append(append(o, '"'), name...), '"', ':')
}

// Text adds a string.
func (o Object) Text(key, text string) Object { return appendText(o.key(key), text) }

// Optional adds a string unless it is empty.
func (o Object) Optional(key, text string) Object {
	if text == "" {
		return o
	}
	return o.Text(key, text)
}

// Int adds an integer.
func (o Object) Int(key string, number int) Object {
	return strconv.AppendInt(o.key(key), int64(number), 10)
}

// Flag adds true, if set.
func (o Object) Flag(key string, set bool) Object {
	if !set {
		return o
	}
	return append(o.key(key), "true"...)
}

// Object adds the object that build writes.
func (o Object) Object(key string, build func(Object) Object) Object {
	return build(append(o.key(key), '{')).Close()
}

// Objects adds an array with an object for each index below length.
func (o Object) Objects(key string, length int, build func(Object, int) Object) Object {
	out := append(o.key(key), '[')
	for i := range length {
		out = build(append(separate(out, i), '{'), i).Close()
	}
	return append(out, ']')
}

// JSON adds anything as plain JSON.
func (o Object) JSON(key string, value any) Object { return encoder{}.any(o.key(key), value) }

// Value adds anything as a value or pattern of the ABI, with its tags.
func (o Object) Value(key string, value any) Object {
	return encoder{tags: true}.any(o.key(key), value)
}

// Encode returns a value as plain JSON.
func Encode(value any) Raw { return Raw(encoder{}.any(nil, value)) }

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

type encoder struct {
	tags  bool
	depth int
}

const maxDepth = 500

func (e encoder) any(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendText(out, value)
	case int:
		return strconv.AppendInt(out, int64(value), 10)
	case float64:
		return e.float(out, value, 64)
	}
	return e.value(out, reflect.ValueOf(value))
}

func (e encoder) value(out []byte, value reflect.Value) []byte {
	if e.depth++; e.depth > maxDepth {
		panic("the value contains itself, or is nested too deeply")
	}
	kind := value.Kind()
	if !value.IsValid() || (kind == reflect.Pointer || kind == reflect.Interface) && value.IsNil() {
		return append(out, "null"...)
	}
	if kind != reflect.Interface && value.CanInterface() {
		if custom, ok := e.custom(out, value.Interface()); ok {
			return custom
		}
	}
	switch {
	case kind == reflect.Pointer || kind == reflect.Interface:
		return e.value(out, value.Elem())
	case kind == reflect.String:
		return appendText(out, value.String())
	case kind == reflect.Bool:
		return strconv.AppendBool(out, value.Bool())
	case value.CanInt():
		return strconv.AppendInt(out, value.Int(), 10)
	case value.CanUint():
		return strconv.AppendUint(out, value.Uint(), 10)
	case value.CanFloat():
		return e.float(out, value.Float(), value.Type().Bits())
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8 && utf8.Valid(value.Bytes()):
		return appendText(out, string(value.Bytes()))
	case kind == reflect.Slice || kind == reflect.Array:
		out = append(out, '[')
		for i := range value.Len() {
			out = e.value(separate(out, i), value.Index(i))
		}
		return append(out, ']')
	case kind == reflect.Map:
		return e.mapping(out, value)
	case kind == reflect.Struct:
		return e.structure(out, value)
	}
	panic("a " + value.Type().String() + " cannot be written as JSON")
}

// custom writes the types that say how they are written.
func (e encoder) custom(out []byte, value any) ([]byte, bool) {
	// Times compare by the moment, whatever their zones.
	if moment, isTime := value.(interface{ UTC() time.Time }); isTime && e.tags {
		value = moment.UTC()
	}
	switch value := value.(type) {
	case Raw:
		return e.raw(out, value), true
	case Tagged:
		return value.AppendTag(append(out, '{')).Close(), true
	case interface {
		MatchString(string) bool
		String() string
	}: // *regexp.Regexp, without linking that package into every pack
		return Object(append(out, '{')).Text("$regex", value.String()).Close(), true
	case marshaler:
		return e.raw(out, Raw(must(value.MarshalJSON()))), true
	case encoding.TextMarshaler:
		return appendText(out, string(must(value.MarshalText()))), true
	case error:
		return appendText(out, value.Error()), true
	}
	return nil, false
}

func must(data []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return data
}

// raw writes text that is not JSON as a string, so that it cannot add to the request.
func (e encoder) raw(out []byte, r Raw) []byte {
	switch {
	case r == "" && e.tags:
		return append(out, `{"$undefined":true}`...)
	case r == "":
		return append(out, "null"...)
	case !r.Valid():
		return appendText(out, string(r))
	case e.tags && (strings.Contains(string(r), `"$`) || strings.Contains(string(r), `"\u0024`)):
		return e.any(out, r.Any())
	}
	return append(out, r...)
}

func (e encoder) float(out []byte, number float64, bits int) []byte {
	if !math.IsNaN(number) && !math.IsInf(number, 0) {
		return strconv.AppendFloat(out, number, 'f', -1, bits)
	}
	name := "NaN"
	if number > 0 {
		name = "Infinity"
	} else if number < 0 {
		name = "-Infinity"
	}
	if !e.tags {
		panic(name + " is not a usable number")
	}
	return Object(append(out, '{')).Text("$number", name).Close()
}

func (e encoder) mapping(out []byte, value reflect.Value) []byte {
	names, members := make([]string, 0, value.Len()), map[string]reflect.Value{}
	for entry := value.MapRange(); entry.Next(); {
		name := Raw(e.value(nil, entry.Key())).Text()
		names, members[name] = append(names, name), entry.Value()
	}
	slices.Sort(names)
	values := make([]reflect.Value, len(names))
	for i, name := range names {
		values[i] = members[name]
	}
	return e.object(out, names, values)
}

func (e encoder) structure(out []byte, value reflect.Value) []byte {
	var names []string
	var values []reflect.Value
	for _, f := range fieldsOf(value.Type()) {
		if member := value.FieldByIndex(f.index); !f.omits(member) {
			names, values = append(names, f.name), append(values, member)
		}
	}
	return e.object(out, names, values)
}

func (e encoder) object(out []byte, names []string, values []reflect.Value) []byte {
	looksTagged := e.tags && len(names) == 1 && strings.HasPrefix(names[0], "$")
	if looksTagged {
		out = append(out, `{"$literal":`...)
	}
	out = append(out, '{')
	for i, name := range names {
		out = e.value(append(appendText(separate(out, i), name), ':'), values[i])
	}
	if looksTagged {
		out = append(out, '}')
	}
	return append(out, '}')
}

func appendText(out []byte, text string) []byte {
	const digits = "0123456789abcdef"
	out = append(out, '"')
	for {
		plain := plainLength(text)
		if out, text = append(out, text[:plain]...), text[plain:]; text == "" {
			return append(out, '"')
		}
		char, length := utf8.DecodeRuneInString(text)
		if short := strings.IndexByte("\"\\\n\r\t", text[0]); short >= 0 {
			out = append(out, '\\', `"\nrt`[short])
		} else if char < ' ' {
			out = append(out, '\\', 'u', '0', '0', digits[char>>4], digits[char&15])
		} else {
			out = utf8.AppendRune(out, char)
		}
		text = text[length:]
	}
}

// plainLength counts the leading bytes that are ASCII and need no escape.
func plainLength(text string) int {
	for i := range len(text) {
		if char := text[i]; char-' ' >= utf8.RuneSelf-' ' || char == '"' || char == '\\' {
			return i
		}
	}
	return len(text)
}
