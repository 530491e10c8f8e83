package eval

import (
	"runtime"
	"strconv"
	"strings"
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

// caller is the location that called the function that calls it.
func caller() string {
	depth := 1
	if helpers != nil {
		depth = 16
	}
	for _, frame := range frames(4, depth) {
		if !helpers[frame.Function] {
			return locate(frame)
		}
	}
	return ""
}

// stack is the goroutine's stack, without the runtime's and the SDK's frames.
func stack() string {
	var lines []string
	for _, frame := range frames(2, 64) {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.Contains(frame.Function, "/wasmeval/guest-sdk/go/") {
			lines = append(lines, "at "+frame.Function+" ("+locate(frame)+")")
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

func locate(frame runtime.Frame) string {
	return strings.TrimPrefix(frame.File, projectPrefix) + ":" + strconv.Itoa(frame.Line)
}
