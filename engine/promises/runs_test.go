package promises

import (
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
)

const journal = "run/journal.jsonl.zst"

// strangersRun makes a run folder that the desk has no trust in.
func (d *desk) strangersRun() {
	g := newGuest(d, false)
	d.expect(0, d.runArgs(g.beside(g.say("hello")).save(), "--out", "made")...)
	d.check(os.Rename(d.path("made"), d.path("run")))
}

func (d *desk) edit(name, pattern, replacement string) {
	d.Helper()
	d.matches(d.read(name), pattern)
	d.write(name, regexp.MustCompile(pattern).ReplaceAllString(d.read(name), replacement))
}

func (d *desk) compressed(text string) string {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	d.check(err)
	return string(encoder.EncodeAll([]byte(text), nil))
}

// forgedRecord has a true digest.
func forgedRecord(fields string) string {
	body := `{"seq":0,"id":"bad","agent":"echo","attempt":1,"outcome":"passed",` + fields
	return fmt.Sprintf("%s,\"digest\":\"%x\"}\n", body, sha256.Sum256([]byte(body)))
}

func badRunFolders() map[string]hazard {
	// unreadable puts every command that reads a run to a spoiled one.
	unreadable := func(pattern string, spoil func(*desk)) hazard {
		return func(d *desk) {
			d.strangersRun()
			spoil(d)
			for _, args := range [][]string{{"show", "run"}, {"report", "junit", "run"}, {"view", "run", "--out", "run.html"}} {
				d.refuses(pattern, args...)
			}
			if ended := d.interrupted(func(cost) bool { return false }, "replay", "run"); ended.exit == 0 {
				d.Errorf("it replays:\n%s", ended.output())
			}
		}
	}
	appended := func(frames func(*desk) string) hazard {
		return unreadable("is damaged", func(d *desk) { d.write(journal, d.read(journal)+frames(d)) })
	}
	linked := func(name string) hazard {
		return unreadable("not a regular file", func(d *desk) {
			d.check(os.Rename(d.path(name), d.path("elsewhere")))
			d.check(os.Symlink("../elsewhere", d.path(name)))
		})
	}
	return map[string]hazard{
		"a journal that is a link": linked(journal),
		"a header that is a link":  linked("run/run.json"),
		"a frame of 8 GiB":         appended(func(*desk) string { return frame("", ' ', 8<<30) }),
		"a frame that says it has 1 GiB": atFull(appended(func(*desk) string {
			// The flag for a four-byte size, the window, and the size.
			return strings.Replace(frame("", ' ', 1<<30), "\x00\x50", "\x80\x50\x00\x00\x00\x40", 1)
		})),
		"a billion tiny records": appended(func(d *desk) string {
			return strings.Repeat(d.compressed(strings.Repeat(forgedRecord(`"fuel":0`), 100_000)), 10_000)
		}),
		"a record of empty assertions": appended(func(d *desk) string {
			return d.compressed(forgedRecord(`"assertions":` + list(d.scale(8, 100)*mib, "{}")))
		}),
		"a deep record":     appended(func(d *desk) string { return d.compressed(forgedRecord(`"metadata":` + nested(200_000))) }),
		"a header of 8 GiB": unreadable("run.json", func(d *desk) { d.check(os.Truncate(d.path("run/run.json"), 8<<30)) }),
		"another pack": func(d *desk) {
			d.strangersRun()
			d.edit("run/pack.wasm", "hello", "jello")
			d.refuses("not the pack that was run", "replay", "run")
		},
		"a plan of a hundred million": func(d *desk) {
			d.strangersRun()
			d.edit("run/run.json", `"runs": 1,`, `"runs": 49000000,`)
			d.edit("run/run.json", `"(planned|echo)": 2\b`, `"$1": 98000000`)
			d.yields(func(now cost) bool { return now.cpu > 100*time.Millisecond }, "show", "run")
			if d.full {
				d.matches(d.expect(0, "show", "run").output(), "97,999,998")
			}
		},
		"limits of its own choosing": func(d *desk) {
			d.strangersRun()
			d.edit("run/run.json", `"fuel": \d+`, `"fuel": 4000000000000000000`)
			d.refuses("higher limits", "replay", "run")
		},
		"an agent of its own choosing": func(d *desk) {
			d.strangersRun()
			d.edit("run/run.json", `"echo"`, `"exec:touch ran"`)
			d.refuses("not trusted", "resume", "run", "--errored")
			d.expect(exitFailed, "replay", "run")
			d.expect(exitErrored, "rescore", "run", "run/pack.wasm")
			if _, err := os.Stat(d.path("ran")); err == nil {
				d.Error("the run's command ran")
			}
		},
		"links where files are saved": func(d *desk) {
			d.strangersRun()
			d.write("precious", "kept")
			for _, name := range []string{"run.html.pending", "copy.wasm.pending"} {
				d.check(os.Symlink("precious", d.path(name)))
			}
			d.expect(0, "view", "run", "--out", "run.html")
			d.expect(0, "build", "pack.wasm", "--out", "copy.wasm")
			d.matches(d.read("precious"), "^kept$")
		},
	}
}
