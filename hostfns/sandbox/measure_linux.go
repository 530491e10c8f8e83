package sandbox

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// measure runs on the host, where nothing in the sandbox can starve or stop it.
func (j *jail) measure() (used usage, err error) {
	select {
	case <-j.exited:
		reason, _, _ := strings.Cut(j.said.String(), "\n")
		return usage{outOfMemory: true}, j.explainExit(reason)
	default:
	}
	used.outOfMemory = j.cgroup.killedForMemory()
	for _, dir := range j.scratch {
		var stats unix.Statfs_t
		if err := withFD(dir, func(fd int) error { return unix.Fstatfs(fd, &stats) }); err != nil {
			return used, err
		}
		used.disk += (stats.Blocks-stats.Bfree)*uint64(stats.Bsize) + (stats.Files-stats.Ffree)*inodeBytes
	}
	err = withFD(j.proc, func(fd int) (err error) {
		used.tasks, used.memory, err = measureProcesses("/proc/self/fd/"+strconv.Itoa(fd)+"/", j.limits.Get(limits.SandboxMemory))
		return err
	})
	return used, err
}

// explainExit returns nil if running out of memory explains why the warden is gone.
func (j *jail) explainExit(said string) error {
	if j.cgroup.killedForMemory() {
		return nil
	}
	return errors.New(strings.TrimSpace("its first process exited. " + said))
}

func measureProcesses(proc string, memoryLimit uint64) (tasks, memory uint64, err error) {
	entries, err := os.ReadDir(proc)
	if err != nil {
		return 0, 0, err
	}
	resident := map[string]uint64{}
	for _, entry := range entries {
		pid := entry.Name()
		if pid == "1" || pid[0] > '9' {
			continue
		}
		dir := proc + pid
		status := readText(dir + "/status")
		threads := sumFields(status, "Threads:")
		// A process whose first thread has exited shows its memory only in the others.
		if threads > 1 && !strings.Contains(status, "\nRssAnon:") {
			if others, _ := os.ReadDir(dir + "/task"); len(others) > 0 {
				dir += "/task/" + others[len(others)-1].Name()
				status = readText(dir + "/status")
			}
		}
		resident[dir] = sumFields(status, "RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:") << 10
		tasks, memory = tasks+threads, memory+resident[dir]
	}
	if memory <= memoryLimit {
		return tasks, memory, nil
	}
	// Forked processes share pages. Counting each page once is slow, so it comes second.
	for dir, size := range resident {
		if shares := readText(dir + "/smaps_rollup"); strings.Contains(shares, "\nPss_Anon:") {
			memory += sumFields(shares, "Pss_Anon:", "Pss_Shmem:", "SwapPss:")<<10 - size
		}
	}
	return tasks, memory, nil
}

// readText returns "" for a process that has gone.
func readText(name string) string {
	text, _ := os.ReadFile(name)
	return string(text)
}

// sumFields adds the numbers that follow the labels at the starts of lines.
func sumFields(text string, labels ...string) (sum uint64) {
	for _, label := range labels {
		_, rest, _ := strings.Cut(text, "\n"+label)
		for word := range strings.FieldsSeq(rest) {
			number, _ := strconv.ParseUint(word, 10, 64)
			sum += number
			break
		}
	}
	return sum
}
