package main

import (
	"bufio"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

const manyRows = `
import { defineEval } from "wasmeval";
import { includes } from "wasmeval/expect";
export default Array.from({ length: 3000 }, (_, row) => defineEval({ async test(t) {
  t.check((await t.send("row " + row + " " + Math.random())).message, includes("77"));
} }));`

var reportedID = regexp.MustCompile(`^[✓✗] (rows/\d{4}) `)

func crashDesk(t *testing.T) (*desk, []result) {
	model := newModelServer()
	t.Cleanup(model.Close)
	d := newDesk(t, "OPENAI_BASE_URL="+model.URL)
	d.write("project/rows.eval.ts", manyRows)
	d.run(1, "run", "project", "--agent", "openai:slow", "--concurrency", "256", "--out", "unbroken")
	return d, d.results("unbroken")
}

func (d *desk) wantReadable(run string, output []string) (reported int) {
	d.t.Helper()
	saved := d.results(run)
	for _, line := range output {
		if id := reportedID.FindStringSubmatch(line); id != nil {
			if reported++; !slices.ContainsFunc(saved, func(r result) bool { return r.ID == id[1] }) {
				d.t.Fatalf("%s was reported finished, and is not in the journal", id[1])
			}
		}
	}
	return reported
}

func (d *desk) wantResumesTo(run string, unbroken []result) {
	d.t.Helper()
	d.run(1, "resume", run, "--concurrency", "256")
	if !reflect.DeepEqual(d.results(run), unbroken) {
		d.t.Error("the resumed run differs from an unbroken one")
	}
	lines, err := exec.Command(testenv.Need(d.t, "zstd"), "-dc", filepath.Join(d.dir, run, "journal.jsonl.zst")).Output()
	if count := strings.Count(string(lines), "\n"); err != nil || count != len(unbroken) {
		d.t.Errorf("the journal has %d lines: %v", count, err)
	}
	d.run(0, "replay", run)
}

func TestKillsLoseNothingThatWasReported(t *testing.T) {
	d, unbroken := crashDesk(t)
	random, reported := rand.New(rand.NewPCG(1, 2)), 0
	for kill := range 50 {
		args := []string{"run", "project", "--agent", "openai:slow", "--out", "killed"}
		_, notBegun := os.Stat(filepath.Join(d.dir, "killed", "run.json"))
		if notBegun == nil {
			args = []string{"resume", "killed"}
		}
		command := d.command(append(args, "--verbose", "--concurrency", "4")...)
		stdout, err := command.StdoutPipe()
		if err = errors.Join(err, command.Start()); err != nil {
			t.Fatal(err)
		}
		// Every other kill counts from the first verdict, so that a slow machine gets past start-up too.
		var output []string
		lines := bufio.NewScanner(stdout)
		if kill%2 == 1 && lines.Scan() {
			output = append(output, lines.Text())
		}
		timer := time.AfterFunc(time.Duration(random.IntN(80_000))*time.Microsecond, func() { _ = command.Process.Kill() })
		for lines.Scan() {
			output = append(output, lines.Text())
		}
		if err := command.Wait(); timer.Stop() || command.ProcessState.Exited() {
			t.Fatalf("it ended before the kill: %v", err)
		}
		if len(output) > 0 {
			reported += d.wantReadable("killed", output)
		}
	}
	if reported < 25 {
		t.Errorf("only %d attempts were reported", reported)
	}
	d.wantResumesTo("killed", unbroken)
}

func TestAFullDiskLosesNothingThatWasReported(t *testing.T) {
	bwrap := testenv.Need(t, "bwrap")
	d, unbroken := crashDesk(t)
	info, err := os.Stat(filepath.Join(d.dir, "unbroken", "pack.wasm"))
	if err != nil {
		t.Fatal(err)
	}
	// The run is copied off the small disk, to the same path, so that it is still trusted there.
	const script = `"$0" run project --agent openai:slow --verbose --concurrency 64 --out disk/full; echo "exit $?"; cp -r disk/full saved`
	command := exec.Command(bwrap, "--dev-bind", "/", "/", "--size", strconv.FormatInt(info.Size()+100<<10, 10),
		"--tmpfs", filepath.Join(d.dir, "disk"), "sh", "-c", script, testenv.Binary(t))
	command.Dir, command.Env = d.dir, d.env
	output, err := command.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "no space left on device") || !strings.Contains(string(output), "exit 2") {
		t.Fatalf("%v\n%s", err, output)
	}
	if err := os.Rename(filepath.Join(d.dir, "saved"), filepath.Join(d.dir, "disk", "full")); err != nil {
		t.Fatal(err)
	}
	if reported := d.wantReadable("disk/full", strings.Split(string(output), "\n")); reported == 0 || reported == len(unbroken) {
		t.Errorf("%d attempts were reported", reported)
	}
	d.wantResumesTo("disk/full", unbroken)
}
