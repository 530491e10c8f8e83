package wasmbin

import (
	"fmt"
	"unicode/utf8"
)

// reader keeps its first error and reads zeros from then on, so callers check once.
type reader struct {
	data []byte
	at   int
	err  error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
	r.at = len(r.data)
}

func (r *reader) refuse(proposal string) {
	r.fail("it uses %s, which is not part of WebAssembly 2.0", proposal)
}

func (r *reader) more() bool { return r.at < len(r.data) }

func (r *reader) byte() byte {
	if !r.more() {
		r.fail("it is cut short")
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.data)-r.at) {
		r.fail("it is cut short")
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at : r.at]
}

func (r *reader) u32() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.fail("an integer is too large")
			return 0
		}
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

func (r *reader) signed(bits int) int64 {
	var value int64
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if left := bits - shift; left <= 7 {
			// The bits past the type's width must repeat its sign.
			if spare := b >> (left - 1); spare != 0 && spare != 0x7f>>(left-1) {
				r.fail("an integer is too large")
				return 0
			}
		}
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			unused := max(64-shift-7, 0)
			return value << unused >> unused
		}
	}
}

// count reads the length of a vector whose items take at least a byte each.
func (r *reader) count(what string, most int) int {
	n := r.u32()
	switch {
	case uint64(n) > uint64(most):
		r.fail("it has %d %s, and the most allowed is %d", n, what, most)
	case int(n) > len(r.data)-r.at:
		r.fail("it declares %d %s but is cut short", n, what)
	default:
		return int(n)
	}
	return 0
}

func vector[T any](r *reader, what string, most int, item func() T) []T {
	n := r.count(what, most)
	if n == 0 {
		return nil
	}
	items := make([]T, 0, n)
	for len(items) < n && r.err == nil {
		items = append(items, item())
	}
	return items
}

func (r *reader) name() string {
	name := r.take(uint32(r.count("bytes in a name", maxNameBytes)))
	if !utf8.Valid(name) {
		r.fail("a name is not UTF-8")
	}
	return string(name)
}

func (r *reader) valueType() ValueType {
	t := r.byte()
	switch {
	case t >= V128 && t <= I32, isRef(t):
	case t == 0x63 || t == 0x64:
		r.refuse("typed function references")
	case t == 0x69 || t == 0x74:
		r.refuse("exception handling")
	case t >= 0x6a && t <= 0x73:
		r.refuse("garbage collection")
	default:
		r.fail("0x%02x is not a value type", t)
	}
	return t
}

func (r *reader) refType() ValueType {
	t := r.valueType()
	if !isRef(t) {
		r.fail("%s is not a reference type", typeName(t))
	}
	return t
}

func isRef(t ValueType) bool { return t == FuncRef || t == ExternRef }

func typeName(t ValueType) string {
	return map[ValueType]string{
		I32: "i32", I64: "i64", F32: "f32", F64: "f64", V128: "v128", FuncRef: "funcref", ExternRef: "externref",
	}[t]
}
