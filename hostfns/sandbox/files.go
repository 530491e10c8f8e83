package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// exitMissing is a code that neither sh nor cat gives.
const exitMissing = 3

func (b *box) ReadFile(ctx context.Context, name string) ([]byte, error) {
	var content []byte
	most := b.limits.Get(limits.MessageBytes)
	read := Command{Args: []string{"sh", "-c", `test -f "$1" || exit 3; exec cat "$1"`, "read", Resolve(Workdir, name)}, Dir: "/"}
	code, said, err := b.stream(ctx, read, func(output io.Reader) (err error) {
		if content, err = io.ReadAll(io.LimitReader(output, int64(most)+1)); uint64(len(content)) > most {
			return b.limits.Exceeded(limits.MessageBytes)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case code == exitMissing:
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	case code != 0:
		return nil, fault.New(fault.Sandbox, "cannot read %s: %s", name, said)
	}
	return content, nil
}

func (b *box) Exists(ctx context.Context, name string) (bool, error) {
	said := diagnostics()
	code, err := b.Exec(ctx, Command{Args: []string{"sh", "-c", `test -f "$1" || exit 3`, "exists", Resolve(Workdir, name)}, Dir: "/", Stderr: said})
	if err == nil && code != 0 && code != exitMissing {
		return false, fault.New(fault.Sandbox, "cannot look for %s: exit code %d %s", name, code, said)
	}
	return err == nil && code == 0, err
}

func (b *box) WriteFiles(ctx context.Context, files []File) error {
	if len(files) == 0 {
		return context.Cause(b.life)
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range files {
		header := tar.Header{Name: "." + Resolve(Workdir, file.Path), Size: int64(len(file.Content)), Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatGNU}
		// Packs carry no file modes.
		if bytes.HasPrefix(file.Content, []byte("#!")) {
			header.Mode = 0o755
		}
		if err := writer.WriteHeader(&header); err != nil || strings.ContainsRune(file.Path, 0) {
			return fault.New(fault.Guest, "%q is not the path of a file", file.Path)
		}
		if _, err := writer.Write(file.Content); err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	// tar removes what is in the way, so it never writes through a link or into a FIFO.
	said := diagnostics()
	code, err := b.Exec(ctx, Command{Args: []string{"tar", "-xmf", "-"}, Dir: "/", Stdin: &archive, Stderr: said})
	if err == nil && code != 0 {
		reason, _, _ := strings.Cut(said.String(), "\n")
		return fault.New(fault.Sandbox, "cannot write files: %s", strings.TrimPrefix(reason, "tar: ."))
	}
	return err
}

// stream runs a command while consume reads its output, and kills it if consume fails.
func (b *box) stream(ctx context.Context, command Command, consume func(io.Reader) error) (code int, stderr string, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	reader, writer := io.Pipe()
	consumed := make(chan error, 1)
	go func() {
		err := consume(reader)
		if err != nil {
			abort(err)
		}
		_, _ = io.Copy(io.Discard, reader)
		consumed <- err
	}()
	said := diagnostics()
	command.Stdout, command.Stderr = writer, said
	code, err = b.Exec(ctx, command)
	writer.Close()
	if consumeErr := <-consumed; err == nil {
		err = consumeErr
	}
	return code, strings.TrimSpace(said.String()), err
}
