// Package wasi is WASI preview 1 for a guest that may touch nothing: a virtual
// clock, seeded random bytes, and standard output.
package wasi

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Module is the name that guests import from.
const Module = "wasi_snapshot_preview1"

// Guest is the caller. Its methods do not return if they end the attempt.
type Guest interface {
	// Bytes is a view of the guest's memory.
	Bytes(pointer uint32, length uint64) []byte
	Spend(fuel uint64)
	Print(text []byte)
	Abort(error)
}

// System is all the state that a guest can see through WASI.
type System struct {
	Guest Guest
	// Elapsed is the virtual time in nanoseconds since initialisation began.
	Elapsed uint64
	Random  rand.ChaCha8
}

// Function is one WASI function.
type Function struct {
	// Signature lists parameters, a colon, then results: i for i32 and I for i64.
	Signature string
	// Run returns an errno.
	Run func(s *System, args []uint64) uint64
}

const (
	success      = 0
	badFile      = 8
	invalid      = 28
	notSupported = 58
)

const (
	standardStreams = 3
	randomByteFuel  = 8
)

// Lookup finds any function of preview 1, so that every program links.
func Lookup(name string) (Function, bool) {
	switch name {
	case "args_get", "environ_get":
		return Function{"ii:i", succeed}, true
	case "args_sizes_get", "environ_sizes_get":
		return Function{"ii:i", (*System).emptyList}, true
	case "clock_res_get":
		return Function{"ii:i", (*System).resolution}, true
	case "clock_time_get":
		return Function{"iIi:i", (*System).time}, true
	case "poll_oneoff":
		return Function{"iiii:i", (*System).poll}, true
	case "random_get":
		return Function{"ii:i", (*System).random}, true
	case "fd_write":
		return Function{"iiii:i", (*System).write}, true
	case "fd_read":
		return Function{"iiii:i", (*System).read}, true
	case "fd_fdstat_get":
		return Function{"ii:i", (*System).describe}, true
	case "fd_prestat_get":
		// This errno tells a guest that the list of its folders has ended.
		return Function{"ii:i", func(*System, []uint64) uint64 { return badFile }}, true
	case "sched_yield":
		return Function{":i", succeed}, true
	case "proc_exit":
		return Function{"i:", (*System).exit}, true
	case "proc_raise":
		return Function{"i:i", func(*System, []uint64) uint64 { return notSupported }}, true
	}
	params, known := refusedParams(name)
	return Function{params + ":i", refuse}, known
}

func refusedParams(name string) (string, bool) {
	switch name {
	case "fd_close", "fd_datasync", "fd_sync":
		return "i", true
	case "fd_fdstat_set_flags", "fd_filestat_get", "fd_renumber", "fd_tell", "sock_shutdown":
		return "ii", true
	case "fd_filestat_set_size":
		return "iI", true
	case "fd_prestat_dir_name", "path_create_directory", "path_remove_directory", "path_unlink_file", "sock_accept":
		return "iii", true
	case "fd_allocate", "fd_fdstat_set_rights":
		return "iII", true
	case "fd_advise", "fd_filestat_set_times":
		return "iIIi", true
	case "fd_seek":
		return "iIii", true
	case "fd_pread", "fd_pwrite", "fd_readdir":
		return "iiiIi", true
	case "path_filestat_get", "path_symlink", "sock_send":
		return "iiiii", true
	case "path_readlink", "path_rename", "sock_recv":
		return "iiiiii", true
	case "path_link":
		return "iiiiiii", true
	case "path_filestat_set_times":
		return "iiiiIIi", true
	case "path_open":
		return "iiiiiIIii", true
	}
	return "", false
}

func succeed(*System, []uint64) uint64 { return success }

func refuse(_ *System, args []uint64) uint64 {
	if uint32(args[0]) < standardStreams {
		return notSupported
	}
	return badFile
}

func (s *System) put32(pointer uint64, value uint32) {
	binary.LittleEndian.PutUint32(s.Guest.Bytes(uint32(pointer), 4), value)
}

func (s *System) put64(pointer, value uint64) {
	binary.LittleEndian.PutUint64(s.Guest.Bytes(uint32(pointer), 8), value)
}

// array charges for count records and returns them.
func (s *System) array(pointer, count, recordSize uint64) []byte {
	size := uint64(uint32(count)) * recordSize
	s.Guest.Spend(size)
	return s.Guest.Bytes(uint32(pointer), size)
}

func (s *System) emptyList(args []uint64) uint64 {
	s.put32(args[0], 0)
	s.put32(args[1], 0)
	return success
}

func (s *System) random(args []uint64) uint64 {
	s.Guest.Spend(uint64(uint32(args[1])) * randomByteFuel)
	_, _ = s.Random.Read(s.Guest.Bytes(uint32(args[0]), uint64(uint32(args[1]))))
	return success
}

func (s *System) write(args []uint64) uint64 {
	const vectorSize = 8
	if descriptor := uint32(args[0]); descriptor != 1 && descriptor != 2 {
		return badFile
	}
	var written uint32
	for vectors := s.array(args[1], args[2], vectorSize); len(vectors) > 0; vectors = vectors[vectorSize:] {
		pointer, length := binary.LittleEndian.Uint32(vectors), binary.LittleEndian.Uint32(vectors[4:])
		if written+length < written {
			break
		}
		if length > 0 {
			s.Guest.Print(s.array(uint64(pointer), uint64(length), 1))
		}
		written += length
	}
	s.put32(args[3], written)
	return success
}

func (s *System) read(args []uint64) uint64 {
	if uint32(args[0]) != 0 {
		return badFile
	}
	s.put32(args[3], 0)
	return success
}

// describe makes each stream a terminal, so that C flushes it line by line.
func (s *System) describe(args []uint64) uint64 {
	const characterDevice, mayRead, mayWrite = 2, 1 << 1, 1 << 6
	descriptor := uint32(args[0])
	if descriptor >= standardStreams {
		return badFile
	}
	stat := s.Guest.Bytes(uint32(args[1]), 24)
	clear(stat)
	stat[0], stat[8] = characterDevice, mayWrite
	if descriptor == 0 {
		stat[8] = mayRead
	}
	return success
}

func (s *System) exit(args []uint64) uint64 {
	s.Guest.Abort(fault.New(fault.Guest, "the pack exited with status %d", uint32(args[0])).
		WithHint("an eval must return rather than exit; if it crashed, its log has the cause"))
	return success
}
