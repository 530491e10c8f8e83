package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, evals int, settings Settings) *Writer {
	t.Helper()
	manifest := pack.Manifest{Listing: pack.Listing{Evals: []pack.Entry{{ID: "e", Count: &evals}}}}
	ran := must(pack.New([]byte("\x00asm\x01\x00\x00\x00"), manifest, nil))
	header := Header{Settings: settings}
	header.Agents, header.Runs = []Subject{{Name: "a"}}, max(settings.Runs, 1)
	header.Count(must(header.Plan(&ran.Manifest.Listing)))
	return must(Create(t.TempDir(), header, ran))
}

func attempt(seq int, outcome record.Outcome) *record.Attempt {
	return &record.Attempt{Result: record.Result{Seq: seq, ID: fmt.Sprintf("e/%04d", seq), Agent: "a", Outcome: outcome}}
}

// written has a frame for each of three attempts.
func written(t testing.TB) (*Run, string) {
	w := create(t, 4, Settings{})
	for seq := range 3 {
		check(t, errors.Join(w.Append(attempt(seq, record.Passed)), w.Flush()))
	}
	check(t, w.Close(""))
	return must(Open(w.Run.Dir)), filepath.Join(w.Run.Dir, journalFile)
}

func seqsOf(run *Run) (seqs []int, err error) {
	for result, err := range run.Results() {
		if err != nil {
			return seqs, err
		}
		seqs = append(seqs, result.Seq)
	}
	return seqs, nil
}

func TestConcurrentAppendsAreSavedBeforeTheyAreReported(t *testing.T) {
	const attempts = 3000
	w := create(t, attempts, Settings{})
	reported := 0
	w.OnSaved = func(*record.Attempt) {
		if reported++; reported%500 == 0 && len(must(seqsOf(w.Run))) < reported {
			t.Errorf("%d attempts were reported before they could be read", reported)
		}
	}
	var appending sync.WaitGroup
	for worker := range 8 {
		appending.Go(func() {
			for seq := worker; seq < attempts; seq += 8 {
				if err := w.Append(attempt(seq, record.Passed)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	appending.Wait()
	if status := must(w.Run.Status()); status.State != Running {
		t.Errorf("an open run is %s", status.State)
	}
	check(t, w.Close(""))
	if seqs := must(seqsOf(w.Run)); len(seqs) != attempts || !slices.IsSorted(seqs) || reported != attempts {
		t.Errorf("read %d attempts, and %d were reported", len(seqs), reported)
	}
	if status := must(w.Run.Status()); status.State != Finished || status.Records != attempts {
		t.Errorf("got %+v", status)
	}
}

func TestAJournalCutAnywhereKeepsItsWholeFramesAndResumes(t *testing.T) {
	run, path := written(t)
	whole := must(os.ReadFile(path))
	kept := 0
	for size := range len(whole) {
		check(t, errors.Join(os.WriteFile(path, whole[:size], 0o666), os.RemoveAll(filepath.Join(run.Dir, statusFile))))
		seqs := must(seqsOf(run))
		if len(seqs) < kept || len(seqs) > 2 {
			t.Fatalf("cut to %d bytes, the journal has %v", size, seqs)
		}
		kept = len(seqs)
		w := must(run.Append())
		for slot, err := range run.Missing() {
			check(t, errors.Join(err, w.Append(attempt(slot.Seq, record.Failed))))
		}
		check(t, w.Close(""))
		if seqs := must(seqsOf(run)); !slices.Equal(seqs, []int{0, 1, 2, 3}) {
			t.Fatalf("cut to %d bytes and resumed, the journal has %v", size, seqs)
		}
	}
	if kept != 2 {
		t.Errorf("only %d frames survived", kept)
	}
}

func TestAChangeToAnyByteOfAClosedJournalShowsOrIsHarmless(t *testing.T) {
	run, path := written(t)
	whole := must(os.ReadFile(path))
	for at := range whole {
		changed := slices.Clone(whole)
		changed[at] ^= 0x55
		check(t, os.WriteFile(path, changed, 0o666))
		if seqs, err := seqsOf(run); !errors.Is(err, ErrDamaged) && (err != nil || len(seqs) != 3) {
			t.Fatalf("byte %d: got %v, %v", at, seqs, err)
		}
	}
}

func rewrite(t *testing.T, path string, edit func([]byte) []byte) {
	lines := must(must(zstd.NewReader(nil)).DecodeAll(must(os.ReadFile(path)), nil))
	check(t, os.WriteFile(path, must(zstd.NewWriter(nil)).EncodeAll(edit(lines), nil), 0o666))
}

func TestEditedAndDeletedRecordsShow(t *testing.T) {
	run, path := written(t)
	rewrite(t, path, func(lines []byte) []byte { return bytes.Replace(lines, []byte("passed"), []byte("failed"), 1) })
	if _, err := seqsOf(run); !errors.Is(err, ErrDigest) {
		t.Errorf("an edit gave %v", err)
	}
	rewrite(t, path, func(lines []byte) []byte { return lines[bytes.IndexByte(lines, '\n')+1:] })
	if _, err := seqsOf(run); err == nil || !strings.Contains(err.Error(), "2 of the 3 records") {
		t.Errorf("a deletion gave %v", err)
	}
	if _, err := run.Append(); err == nil {
		t.Error("a damaged run was reopened")
	}
}

func TestTheLatestRecordStands(t *testing.T) {
	run, _ := written(t)
	w := must(run.Append())
	again := attempt(1, record.Failed)
	again.Metadata = wire.Raw(`{"a":1,"evidence":{"calls":[]}}`)
	again.Loc = "after the metadata"
	check(t, errors.Join(w.Append(again), w.Close("")))
	var got []string
	for result, err := range run.Results() {
		check(t, err)
		got = append(got, string(result.Outcome)+result.Loc)
	}
	if !slices.Equal(got, []string{"passed", "failedafter the metadata", "passed"}) {
		t.Errorf("got %v", got)
	}
}

func TestEarlyExitSparesAttemptsAfterAPass(t *testing.T) {
	w := create(t, 2, Settings{Runs: 3, EarlyExit: true})
	check(t, errors.Join(w.Append(attempt(0, record.Passed)), w.Append(attempt(3, record.Failed)), w.Close("interrupted")))
	var missing []int
	for slot, err := range w.Run.Missing() {
		check(t, err)
		missing = append(missing, slot.Seq)
	}
	if status := must(w.Run.Status()); status.Cut != 2 || status.State != Stopped || !slices.Equal(missing, []int{4, 5}) {
		t.Errorf("got %+v, missing %v", status, missing)
	}
}

func TestFoldersAreNeverOverwritten(t *testing.T) {
	w := create(t, 1, Settings{})
	if _, err := w.Run.Append(); err == nil || !strings.Contains(err.Error(), "another wasmeval") {
		t.Errorf("a second writer got %v", err)
	}
	check(t, w.Close(""))
	own := t.TempDir()
	check(t, os.WriteFile(filepath.Join(own, packFile), []byte("mine"), 0o666))
	for _, dir := range []string{w.Run.Dir, own} {
		if _, err := Create(dir, w.Run.Header, must(w.Run.Pack())); err == nil || !strings.Contains(err.Error(), "not empty") {
			t.Errorf("got %v", err)
		}
	}
}

func TestALinkedJournalIsNeitherReadNorWritten(t *testing.T) {
	run, path := written(t)
	canary := filepath.Join(t.TempDir(), "canary")
	check(t, errors.Join(os.WriteFile(canary, []byte("mine"), 0o666), os.Remove(path)))
	if err := os.Symlink(canary, path); err != nil {
		t.Skip("needs symbolic links")
	}
	if _, err := run.Append(); err == nil || string(must(os.ReadFile(canary))) != "mine" {
		t.Errorf("got %v", err)
	}
}

func FuzzJournal(f *testing.F) {
	run, path := written(f)
	check(f, os.Remove(filepath.Join(run.Dir, statusFile)))
	packed := must(os.ReadFile(path))
	f.Add(packed, false)
	f.Add(must(must(zstd.NewReader(nil)).DecodeAll(packed, nil)), true)
	run.Header.EarlyExit, run.Header.Runs = true, 2
	encoder := must(zstd.NewWriter(nil))
	f.Fuzz(func(t *testing.T, data []byte, plain bool) {
		if plain {
			data = encoder.EncodeAll(data, nil)
		}
		check(t, os.WriteFile(path, data, 0o666))
		_, _ = run.Status()
		for read, err := range run.Attempts() {
			if err == nil && read.Outcome != record.Passed || err != nil && !errors.Is(err, ErrDamaged) {
				t.Errorf("got %+v, %v", read, err)
			}
		}
	})
}
