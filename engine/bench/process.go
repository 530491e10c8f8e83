//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	exitSomeFailed = 1
	// Reading memory use takes at most one part in this many of one core.
	samplingShare    = 50
	samplingInterval = 10 * time.Millisecond
)

// sample is what a process and its descendants took, in seconds and bytes.
type sample struct{ wall, cpu, memory float64 }

func median(samples []sample) sample {
	middle := func(of func(sample) float64) float64 {
		sorted := slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return cmp.Compare(of(a), of(b)) })
		return (of(sorted[(len(sorted)-1)/2]) + of(sorted[len(sorted)/2])) / 2
	}
	return sample{
		wall:   middle(func(s sample) float64 { return s.wall }),
		cpu:    middle(func(s sample) float64 { return s.cpu }),
		memory: middle(func(s sample) float64 { return s.memory }),
	}
}

// command runs in a process group of its own, which ends with the benchmark.
func (b *bench) command(dir string, environ []string, args ...string) *exec.Cmd {
	command := exec.CommandContext(b.ctx, args[0], args[1:]...)
	command.Dir, command.Env = dir, slices.Concat(b.environ, environ)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

// timed runs a command, which must exit with 0 or one of the given codes, and returns its standard output.
func timed(command *exec.Cmd, allowed ...int) (taken sample, output []byte, err error) {
	// A pipe would cost this process time while the command runs.
	var files [2]*os.File
	for i := range files {
		if files[i], err = os.CreateTemp("", "bench-output-"); err != nil {
			return taken, nil, err
		}
		defer os.Remove(files[i].Name())
		defer files[i].Close()
	}
	command.Stdout, command.Stderr = files[0], files[1]

	started := time.Now()
	if err := command.Start(); err != nil {
		return taken, nil, err
	}
	ended, peak := make(chan struct{}), make(chan int)
	go func() { peak <- peakMemory(command.Process.Pid, ended) }()
	exit := command.Wait()
	taken.wall = time.Since(started).Seconds()
	close(ended)
	taken.memory = float64(<-peak)
	taken.cpu = (command.ProcessState.UserTime() + command.ProcessState.SystemTime() + endGroup(command.Process.Pid)).Seconds()

	output, err = os.ReadFile(files[0].Name())
	if exit != nil && !slices.Contains(allowed, command.ProcessState.ExitCode()) {
		complaints, _ := os.ReadFile(files[1].Name())
		err = errors.Join(err, fmt.Errorf("%s: %w\n%s%s", command, exit, tail(output), tail(complaints)))
	}
	return taken, output, err
}

func tail(output []byte) []byte { return output[max(len(output)-1500, 0):] }

// endGroup ends what a command left behind, and returns the CPU time that it had used.
func endGroup(leader int) (cpu time.Duration) {
	_ = syscall.Kill(-leader, syscall.SIGKILL)
	for {
		var usage syscall.Rusage
		if _, err := syscall.Wait4(-leader, nil, 0, &usage); err != nil {
			return cpu
		}
		cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
}

func peakMemory(pid int, ended <-chan struct{}) (peak int) {
	for pause := samplingInterval; ; {
		select {
		case <-ended:
			return peak
		case <-time.After(pause):
		}
		started := time.Now()
		peak = max(peak, treeMemory(strconv.Itoa(pid)))
		pause = max(samplingInterval, samplingShare*time.Since(started))
	}
}

// treeMemory sums proportional set sizes, so that a page counts once however
// often it is mapped, and the page tables that map them. A process that has ended has none.
func treeMemory(pid string) int {
	total := procBytes(pid, "smaps_rollup", "Pss:") + procBytes(pid, "status", "VmPTE:")
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeMemory(child)
		}
	}
	return total
}

func procBytes(folder, file, key string) int {
	kibibytes, _ := strconv.Atoi(strings.TrimSuffix(procField(filepath.Join("/proc", folder, file), key), " kB"))
	return kibibytes << 10
}

func procField(path, key string) string {
	text, _ := os.ReadFile(path)
	_, rest, _ := bytes.Cut(text, []byte(key))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(bytes.Trim(line, " \t:"))
}

// serve starts a command that runs until it is stopped.
func serve(command *exec.Cmd) (output *bufio.Reader, stop func(), err error) {
	pipe, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	return bufio.NewReader(pipe), func() {
		_ = command.Cancel()
		_ = command.Wait()
		endGroup(command.Process.Pid)
	}, err
}
