//go:build !linux

package promises

import "os"

// Memory, and CPU time while a process runs, are measured only on Linux.

func forgetOwnPeak() {}

func peakMemory(*os.ProcessState) int64 { return 0 }

func costSoFar(int) cost { return cost{} }
