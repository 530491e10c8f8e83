package promises

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// forgetOwnPeak keeps the test's memory out of a child's peak, which starts at its parent's.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakMemory(state *os.ProcessState) int64 {
	return state.SysUsage().(*syscall.Rusage).Maxrss << 10
}

// costSoFar is zero for a process that has gone.
func costSoFar(pid int) (total cost) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, afterName, found := strings.Cut(string(stat), ") ")
	if !found {
		return total
	}
	// Fields are numbered as in proc_pid_stat(5).
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(strings.Fields(afterName)[number-3], 10, 64)
		return value
	}
	total = cost{time.Duration(field(14)+field(15)+field(16)+field(17)) * tick, field(24) * int64(os.Getpagesize())}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			part := costSoFar(id)
			total = cost{total.cpu + part.cpu, total.memory + part.memory}
		}
	}
	return total
}
