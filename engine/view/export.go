package view

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// chunkBytes is how much a page unpacks to show one attempt.
const chunkBytes = 512 << 10

// Export writes the viewer and some runs as one HTML file that needs no server.
// Data is gzipped JSON in base64, so no text in it can be taken for markup.
func Export(ctx context.Context, w io.Writer, dirs []string) error {
	bundled, err := bundledPage()
	if err != nil {
		return err
	}
	runs := newCatalog(func() ([]string, error) { return dirs, nil })
	listed, err := runs.runs()
	if err != nil {
		return err
	}
	file := &exporter{out: bufio.NewWriter(w), zip: gzip.NewWriter(nil)}
	fmt.Fprint(file.out, bundled.opening("'none'"))
	for i, run := range listed {
		x, err := runs.open(run.Key)
		if err != nil {
			return err
		}
		if err := file.run(ctx, fmt.Sprint("run-", i), x); err != nil {
			return err
		}
	}
	if err := file.block("runs", listed); err != nil {
		return err
	}
	fmt.Fprint(file.out, bundled.closing())
	return file.out.Flush()
}

type exporter struct {
	out *bufio.Writer
	zip *gzip.Writer
}

// exportedRun is what app/embedded.ts needs in place of a server.
type exportedRun struct {
	Layout  *layout            `json:"layout"`
	State   *state             `json:"state"`
	Sources map[string]*string `json:"sources"`
	// Chunks has the first slot in each block of attempts.
	Chunks []int `json:"chunks"`
}

func (e *exporter) run(ctx context.Context, id string, x *index) (err error) {
	run := exportedRun{Sources: map[string]*string{}}
	if run.Layout, err = x.layout(); err != nil {
		return err
	}
	if run.State, err = x.wholeState(0); err != nil {
		return err
	}
	if run.State.Problem != "" {
		return fault.New(fault.Usage, "%s", run.State.Problem)
	}
	if run.State.Status.State == store.Running {
		run.State.Status = store.Status{State: store.Stopped, Reason: "this file was made while the run was going on"}
	}

	var chunk []wire.Raw
	size := 0
	flush := func() error {
		if len(chunk) == 0 {
			return nil
		}
		err := e.block(fmt.Sprint(id, "-", len(run.Chunks)-1), chunk)
		chunk, size = chunk[:0], 0
		return err
	}
	err = x.eachAttempt(ctx, func(slot int, attempt *record.Attempt) error {
		encoded, err := wire.Marshal(newDetail(slot, attempt))
		if err = cmp.Or(err, run.addSources(x, &attempt.Result)); err != nil {
			return err
		}
		if len(chunk) == 0 {
			run.Chunks = append(run.Chunks, slot)
		}
		if chunk, size = append(chunk, encoded), size+len(encoded); size < chunkBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return cmp.Or(flush(), e.block(id, run))
}

func (r *exportedRun) addSources(x *index, result *record.Result) (err error) {
	locs := []string{result.Loc}
	for _, assertion := range result.Assertions {
		locs = append(locs, assertion.Loc)
	}
	for _, loc := range locs {
		path, _ := report.Place(loc)
		if _, known := r.Sources[path]; !known && err == nil {
			r.Sources[path], err = x.source(path)
		}
	}
	return err
}

func (e *exporter) block(id string, value any) error {
	data, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	fmt.Fprintf(e.out, `<script type="text/plain" id="data-%s">`, id)
	text := base64.NewEncoder(base64.StdEncoding, e.out)
	e.zip.Reset(text)
	_, err = e.zip.Write(data)
	if err = errors.Join(err, e.zip.Close(), text.Close()); err != nil {
		return err
	}
	_, err = e.out.WriteString("</script>\n")
	return err
}
