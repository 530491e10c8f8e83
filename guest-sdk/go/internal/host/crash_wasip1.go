package host

import (
	"strings"
	"unicode/utf8"
	"unsafe"
)

// A deadlock, a stack overflow or a panic in another goroutine cannot be
// recovered: the runtime prints a line and a traceback, and exits. Watching what
// it prints gives the attempt an error that says which it was. This runs while
// the runtime is dying, so it must not allocate.

//go:linkname overrideWrite runtime.overrideWrite
var overrideWrite func(fd uintptr, text unsafe.Pointer, length int32) int32

//go:linkname write runtime.write1
func write(fd uintptr, text unsafe.Pointer, length int32) int32

func init() { overrideWrite = watch }

var (
	lineSpace  [1024]byte
	line       = lineSpace[:0]
	crashSpace [2*len(lineSpace) + 128]byte
)

func watch(fd uintptr, text unsafe.Pointer, length int32) int32 {
	for _, char := range unsafe.Slice((*byte)(text), length) {
		if char == '\n' {
			reportCrash(unsafe.String(&lineSpace[0], len(line)))
			line = line[:0]
		} else if len(line) < cap(line) {
			line = append(line, char)
		}
	}
	return write(fd, text, length)
}

func reportCrash(message string) {
	if !strings.HasPrefix(message, "fatal error: ") && !strings.HasPrefix(message, "panic: ") {
		return
	}
	overrideWrite = nil
	request := append(crashSpace[:0], `{"op":"error",`...)
	if message == "fatal error: stack overflow" {
		request = append(request, `"code":"stack",`...)
	}
	request = append(request, `"message":"`...)
	for i, char := range message {
		switch {
		case char == '"' || char == '\\':
			request = append(request, '\\', byte(char))
		case char < ' ' || char == '\uFFFD':
			request = append(request, ' ')
		default:
			request = append(request, message[i:i+utf8.RuneLen(char)]...)
		}
	}
	request = append(request, ` (the log has the traceback)"}`...)
	check(&request[0], int32(len(request)))
}
