package hostfns

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	fuelPerCall = 1_000
	// How many bytes of the guest's own texts reach a record.
	longestMessage = 8 << 10
	longestLabel   = 500
)

var emptyReply = []byte("{}")

// endpoint is the host's end of a guest's calls: what an Attempt and an Init have in common.
type endpoint struct {
	ctx    context.Context
	config Config
	calls  uint64
	log    guestLog
	// reply is reused from one call to the next.
	reply []byte
	// parsedBytes is the memory that the current request takes; 0 unless it is valid.
	parsedBytes int
	// room is the most memory that one call has taken.
	room int
	// failure is the first error that stuck.
	failure *fault.Error
	// lastCatchable supplies the hint if the guest fails to catch it.
	lastCatchable *fault.Error
	// ended is the limit that was reached, after which nothing is served.
	ended error
}

// catchableError is one that the eval may recover from, so it does not stick.
type catchableError struct{ cause *fault.Error }

func (e catchableError) Error() string { return e.cause.Message }

func catchable(err *fault.Error) error { return catchableError{err} }

func (e *endpoint) admitCall() error {
	e.parsedBytes = 0
	if e.ended != nil {
		return e.ended
	}
	if e.calls++; e.calls > e.config.Limits.Get(limits.HostCalls) {
		return e.end(e.config.Limits.Exceeded(limits.HostCalls))
	}
	if err := e.config.Tank.Charge(fuelPerCall); err != nil {
		return e.end(err)
	}
	return nil
}

func (e *endpoint) end(err error) error {
	e.stick(err)
	e.ended = err
	return err
}

// stick makes the attempt errored. The first cause is the one reported, unless a later one stops the run.
func (e *endpoint) stick(err error) {
	if err == nil {
		return
	}
	if coded := recordable(err, fault.Guest); e.failure == nil || coded.Fatal && !e.failure.Fatal {
		e.failure = coded
	}
}

// recordable returns a copy of an error that a journal gives back unchanged.
func recordable(err error, code fault.Code) *fault.Error {
	copied := *fault.From(err, code)
	if caught, ok := errors.AsType[catchableError](err); ok {
		copied = *caught.cause
	}
	if copied.Code == fault.Usage {
		copied.Code = code
	}
	copied.Message = check.Shorten(strings.ToValidUTF8(copied.Message, "\uFFFD"), longestMessage)
	copied.Hint = check.Shorten(strings.ToValidUTF8(copied.Hint, "\uFFFD"), longestMessage)
	return &copied
}

func endsCall(err *fault.Error) bool { return err.Code == fault.Fuel || err.Code == fault.Quota }

// respond turns a handler's result into the reply, or into the error that ends the call.
func (e *endpoint) respond(reply []byte, err error) ([]byte, error) {
	if err != nil {
		if reply, err = e.errorReply(err); err != nil {
			return nil, err
		}
	}
	if err := e.admitBytes(len(reply)); err != nil {
		return nil, e.end(err)
	}
	return reply, nil
}

func (e *endpoint) errorReply(err error) ([]byte, error) {
	coded := recordable(err, fault.Guest)
	if endsCall(coded) {
		return nil, e.end(coded)
	}
	if _, ok := errors.AsType[catchableError](err); ok {
		e.lastCatchable = coded
	} else {
		e.stick(coded)
	}
	return wire.Marshal(struct {
		Error fault.Error `json:"error"`
	}{fault.Error{Code: coded.Code, Message: coded.Message, Hint: coded.Hint}})
}

// admitBytes charges for a message, or part of one, that is about to be made or copied.
func (e *endpoint) admitBytes(size int) error {
	if uint64(size) > e.config.Limits.Get(limits.MessageBytes) {
		return e.config.Limits.Exceeded(limits.MessageBytes)
	}
	if err := e.config.Tank.Charge(uint64(size) * check.FuelPerByte); err != nil {
		return err
	}
	return e.makeRoom(size)
}

// makeRoom allows for memory that lasts only as long as one call.
func (e *endpoint) makeRoom(size int) error {
	more := size - e.room
	if more <= 0 {
		return nil
	}
	e.room = size
	return e.config.Tank.Occupy(more)
}

// decode reads a request, refusing keys that the target lacks.
func (e *endpoint) decode(request []byte, target any) error {
	memory, err := check.Admit(e.config.Tank, e.config.Limits, request)
	if err == nil {
		err = e.makeRoom(memory)
	}
	if err != nil {
		return err
	}
	if err := wire.UnmarshalStrict(request, target); err != nil {
		return invalidRequest(err)
	}
	e.parsedBytes = memory
	return nil
}

// invalidRequest words the error itself: the library varies its wording from
// one process to the next, which would change a reply and so the fuel.
func invalidRequest(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		var offset int64
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.EOF) {
			offset = syntax.ByteOffset
		}
		return fault.New(fault.Guest, "the request is not JSON (at byte %d)", offset)
	}
	if errors.Is(err, json.ErrUnknownName) {
		key := semantic.JSONPointer.LastToken()
		return fault.New(fault.Guest, "unknown key %.80q%s", key, within(semantic.JSONPointer.Parent())).
			WithHint("%s", fault.Suggest(key, keysOf(semantic.GoType)))
	}
	return fault.New(fault.Guest, "a value of the wrong type%s", within(semantic.JSONPointer)).WithHint("see docs/abi.md")
}

func within(pointer jsontext.Pointer) string {
	if pointer == "" {
		return " in the request"
	}
	return fmt.Sprintf(" in %.200s", strings.ReplaceAll(string(pointer[1:]), "/", "."))
}

func keysOf(request reflect.Type) []string {
	if request == nil || request.Kind() != reflect.Struct {
		return nil
	}
	var keys []string
	for _, field := range reflect.VisibleFields(request) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// numberReply is {"key": n}.
func (e *endpoint) numberReply(key string, n int) []byte {
	e.reply = append(strconv.AppendInt(e.openReply(key), int64(n), 10), '}')
	return e.reply
}

// valueReply is {"key": value}.
func (e *endpoint) valueReply(key string, value any) ([]byte, error) {
	encoded, err := wire.Marshal(value)
	e.reply = append(append(e.openReply(key), encoded...), '}')
	return e.reply, err
}

func (e *endpoint) openReply(key string) []byte {
	return append(append(append(e.reply[:0], `{"`...), key...), `":`...)
}

// extendReply reopens a reply that is a JSON object, up to the value of one more key.
func (e *endpoint) extendReply(reply []byte, key string) []byte {
	out := append(e.reply[:0], reply[:len(reply)-1]...)
	if len(out) > 1 {
		out = append(out, ',')
	}
	return append(append(append(out, '"'), key...), `":`...)
}

func (e *endpoint) scorer() *check.Scorer {
	return &check.Scorer{Context: e.ctx, Tank: e.config.Tank, Limits: e.config.Limits}
}

func (e *endpoint) locate(text string, longest int) string {
	if text = check.Shorten(text, longest); e.config.Locate != nil && text != "" {
		return strings.ToValidUTF8(e.config.Locate(text), "\uFFFD")
	}
	return text
}

// serveError takes the exception that ended the guest. If that is the host's
// own error coming back, only its stack trace is news.
func (e *endpoint) serveError(r *checkRequest) ([]byte, error) {
	reported := &fault.Error{Code: fault.Guest, Message: check.Shorten(r.Message, longestMessage)}
	switch r.Code {
	case "", fault.Guest:
	case fault.Stack:
		reported.Code = fault.Stack
	default:
		return nil, check.Unknown("error code", string(r.Code), string(fault.Guest), string(fault.Stack))
	}
	if caught := e.lastCatchable; caught != nil && strings.Contains(reported.Message, caught.Message) {
		reported.Code, reported.Hint = caught.Code, caught.Hint
	}
	if reported.Message == "" {
		reported.Message = "the eval ended with an error"
	}
	e.stick(reported)
	if e.failure.Stack == "" {
		e.failure.Stack = e.locate(r.Stack, longestMessage)
	}
	return emptyReply, nil
}
