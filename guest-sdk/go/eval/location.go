package eval

import (
	"runtime"
	"strconv"
	"strings"
	"unsafe"
)

// projectPrefix is set by the linker: what precedes a project file's path in a traceback.
var projectPrefix string

// helpers holds the names of the functions that called Helper.
var helpers map[string]bool

// Helper marks the calling function as a helper: an assertion in it is shown at
// the line that called it.
func (t *T) Helper() {
	if helpers == nil {
		helpers = map[string]bool{}
	}
	helpers[frames(3, 1)[0].Function] = true
}

// caller is the location that called the function whose first parameter this is.
// On Wasm the return address lies just below that, and reading it there costs a
// third of what unwinding the stack does.
func caller[Parameter any](first *Parameter) string {
	return locateCall(*(*uintptr)(unsafe.Add(unsafe.Pointer(first), -8)))
}

func locateCall(returnAddress uintptr) string {
	if function := runtime.FuncForPC(returnAddress - 1); function != nil && helpers == nil {
		if file, line := function.FileLine(returnAddress - 1); strings.HasPrefix(file, projectPrefix) {
			return locate(file, line)
		}
	}
	return unwind()
}

// unwind is the location that called into the SDK, or into a helper.
func unwind() string {
	for _, frame := range frames(2, 32) {
		if !isInternal(frame) && !helpers[frame.Function] {
			return locate(frame.File, frame.Line)
		}
	}
	return ""
}

// stack is the goroutine's stack, without the runtime's and the SDK's frames.
func stack() string {
	var lines []string
	for _, frame := range frames(2, 64) {
		if !isInternal(frame) {
			lines = append(lines, "at "+frame.Function+" ("+locate(frame.File, frame.Line)+")")
		}
	}
	return strings.Join(lines, "\n")
}

// frames skips as runtime.Callers does.
func frames(skip, most int) (found []runtime.Frame) {
	counters := make([]uintptr, most)
	all := runtime.CallersFrames(counters[:runtime.Callers(skip, counters)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = all.Next()
		found = append(found, frame)
	}
	return found
}

func isInternal(frame runtime.Frame) bool {
	return strings.HasPrefix(frame.Function, "runtime.") || strings.Contains(frame.Function, "/wasmeval/guest-sdk/go/")
}

func locate(file string, line int) string {
	return strings.TrimPrefix(file, projectPrefix) + ":" + strconv.Itoa(line)
}
