package host

import (
	"unsafe"

	"github.com/wasmeval/wasmeval/guest-sdk/go/internal/codec"
)

//go:wasmexport wasmeval_list
func list(int32) {
	listing := Exports.List()
	output(&listing[0], int32(len(listing)))
}

//go:wasmexport wasmeval_run
func run(length int32) {
	pin()
	input := receive(length)
	unpin()
	Exports.Run(input)
}

//go:wasmexport wasmeval_report
func runReporters(int32) {
	overrideWrite = nil // a crash cannot be reported through check here
	Exports.Report()
}

// exchange keeps other goroutines out, since the host holds only the latest reply.
func exchange(function Function, request []byte) codec.Raw {
	pin()
	defer unpin()
	pointer, length := &request[0], int32(len(request))
	switch function {
	case Send:
		length = send(pointer, length)
	case Wait:
		length = wait(pointer, length)
	case Check:
		length = check(pointer, length)
	case Judge:
		length = judge(pointer, length)
	case Sandbox:
		length = sandbox(pointer, length)
	case Asset:
		length = asset(pointer, length)
	case Log:
		length = log(pointer, length)
	case Report:
		length = report(pointer, length)
	}
	return receive(length)
}

func receive(length int32) codec.Raw {
	reply := unsafe.SliceData(make([]byte, length))
	read(reply)
	return codec.Raw(unsafe.String(reply, length))
}

//go:wasmimport wasmeval send
//go:noescape
func send(request *byte, length int32) int32

//go:wasmimport wasmeval wait
//go:noescape
func wait(request *byte, length int32) int32

//go:wasmimport wasmeval check
//go:noescape
func check(request *byte, length int32) int32

//go:wasmimport wasmeval judge
//go:noescape
func judge(request *byte, length int32) int32

//go:wasmimport wasmeval sandbox
//go:noescape
func sandbox(request *byte, length int32) int32

//go:wasmimport wasmeval asset
//go:noescape
func asset(request *byte, length int32) int32

//go:wasmimport wasmeval log
//go:noescape
func log(request *byte, length int32) int32

//go:wasmimport wasmeval report
//go:noescape
func report(request *byte, length int32) int32

//go:wasmimport wasmeval read
//go:noescape
func read(reply *byte)

//go:wasmimport wasmeval output
//go:noescape
func output(message *byte, length int32)
