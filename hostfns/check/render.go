package check

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// How many bytes of a text reach a record.
const (
	shownLabel = 200
	shownValue = 600
)

// Shorten keeps the two ends of a long text, since an answer often comes last.
// The result shares no memory with a long text.
func Shorten(s string, most int) string {
	if len(s) <= most {
		return s
	}
	head, tail := runeStart(s, most*2/3), runeStart(s, len(s)-most/3)
	return s[:head] + " … (" + strconv.Itoa(tail-head) + " bytes) … " + s[tail:]
}

func runeStart(s string, at int) int {
	for at > 0 && at < len(s) && !utf8.RuneStart(s[at]) {
		at--
	}
	return at
}

type style uint8

const (
	// forPeople is like JavaScript source, and shortened.
	forPeople style = iota
	// asText is plain JSON, in which text is searched.
	asText
	// forGuest is JSON with the ABI's tags.
	forGuest
)

// show describes a value briefly, at a cost that does not grow with it.
func show(v *Value) string { return string(v.render(nil, forPeople)) }

func showText(s string) string { return string(wire.AppendString(nil, Shorten(s, shownValue))) }

func (v *Value) render(out []byte, how style) []byte {
	switch v.kind {
	case text:
		if how == forPeople {
			return wire.AppendString(out, Shorten(v.text, max(shownValue-len(out), shownLabel/2)))
		}
		return wire.AppendString(out, v.text)
	case array:
		return append(v.renderItems(append(out, '['), how), ']')
	case object:
		return append(v.renderItems(append(out, '{'), how), '}')
	case set, mapping:
		opening := [...]string{"Set[", "[", `{"$set":[`}
		if v.kind == mapping {
			opening = [...]string{"Map[", "[", `{"$map":[`}
		}
		return append(v.renderItems(append(out, opening[how]...), how), [...]string{"]", "]", "]}"}[how]...)
	case undefined:
		return append(out, [...]string{"undefined", "null", `{"$undefined":true}`}[how]...)
	case date:
		return v.renderDate(out, how)
	case regex:
		return append(out, "/"+Shorten(v.text, shownLabel)+"/"...)
	case predicate:
		if v.text == "" {
			return append(out, "<predicate>"...)
		}
	case number:
		if how == forGuest && !isFinite(v.text) {
			return append(out, `{"$number":"`+v.text+`"}`...)
		}
	}
	if how == forPeople {
		return append(out, Shorten(v.text, shownLabel)...)
	}
	return append(out, v.text...)
}

func (v *Value) renderItems(out []byte, how style) []byte {
	for i := range v.items {
		if i > 0 {
			out = append(out, ',')
		}
		if how == forPeople && len(out) > shownValue {
			return append(out, "…"...)
		}
		if key := v.items[i].key; v.kind == object {
			if how == forPeople {
				key = Shorten(key, shownLabel)
			}
			out = append(wire.AppendString(out, key), ':')
		}
		out = v.items[i].render(out, how)
	}
	return out
}

func (v *Value) renderDate(out []byte, how style) []byte {
	milliseconds, err := strconv.ParseFloat(Shorten(v.text, shownLabel), 64)
	valid := err == nil && math.Abs(milliseconds) <= 8.64e15
	switch {
	case how == forGuest && valid:
		return append(out, `{"$date":`+v.text+`}`...)
	case how == forGuest:
		return append(out, `{"$date":null}`...)
	case valid:
		return wire.AppendString(out, time.UnixMilli(int64(milliseconds)).UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	return append(out, `"Invalid Date"`...)
}

// weight is the fuel for one pass over the whole of a value.
func (v *Value) weight() int {
	total := fuelPerStep + (len(v.text)+len(v.key))*FuelPerByte
	for i := range v.items {
		total += v.items[i].weight()
	}
	return total
}

// path leads into a value. It grows as a search returns, so its last step comes first.
type path []string

func (p path) within(holder *Value, at int) path {
	key := holder.items[at].key
	switch {
	case holder.kind != object:
		return append(p, "["+strconv.Itoa(at)+"]")
	case len(key) < shownLabel && key != "" && !strings.ContainsAny(key, " .[]\"\n"):
		return append(p, "."+key)
	}
	return append(p, "["+strconv.Quote(Shorten(key, shownLabel))+"]")
}

func (p path) String() string {
	written := []byte("$")
	for i := len(p) - 1; i >= 0; i-- {
		written = append(written, p[i]...)
	}
	return Shorten(string(written), shownValue)
}

// String describes a value briefly.
func (v *Value) String() string { return show(v) }
