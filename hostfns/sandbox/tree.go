package sandbox

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/limits"
)

// sniffBytes is how far git looks for a NUL.
const sniffBytes = 8000

// Tree holds files and symbolic links by their paths relative to Workdir.
type Tree map[string]Entry

// Changed lists, sorted, the paths that were added, changed or deleted since the baseline.
func (t Tree) Changed(baseline Tree) []string {
	var paths []string
	for name, entry := range t {
		if before, found := baseline[name]; !found || !before.Same(entry) {
			paths = append(paths, name)
		}
	}
	for name := range baseline {
		if _, found := t[name]; !found {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}

// Entry is one file of a Tree.
type Entry struct {
	// Content is, for a link, its target.
	Content string
	// Content is not kept for a file that is TooLarge. Of one that is Binary, with
	// a NUL near its start, only the readable text is kept, and only if it changed.
	Binary, TooLarge bool
	Link             bool

	sum        [sha256.Size]byte
	executable bool
}

// Same reports whether two files have equal kinds, contents and execute permission.
func (e Entry) Same(other Entry) bool {
	return e.sum == other.sum && e.Link == other.Link && e.executable == other.executable
}

// ScanOptions says which contents a scan keeps.
type ScanOptions struct {
	// Ignore lists the names of files and folders to leave out, at any depth.
	Ignore []string
	// Wanted limits the files whose contents are kept. Nil wants all.
	Wanted func(path string) bool
	// Budget bounds the bytes that are kept. Files that are the same in Baseline cost nothing.
	Budget   int64
	Baseline Tree
}

// harmless matches what tar says when a background process is at work.
var harmless = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(tar: .*: (file changed as we read it|File removed before we read it|File shrank by .*|socket ignored)(\n|$))+$`)
})

func (b *box) Scan(ctx context.Context, options ScanOptions) (Tree, error) {
	command := Command{Args: []string{"tar", "-cf", "-"}, Env: map[string]string{"LC_ALL": "C"}}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	for _, name := range options.Ignore {
		command.Args = append(command.Args, "--exclude="+literal.Replace(name))
	}
	command.Args = append(command.Args, ".")
	scan := scanner{ScanOptions: options, tree: Tree{}, limits: b.limits, binaryBudget: options.Budget}
	code, said, err := b.stream(ctx, command, scan.read)
	if err != nil {
		return nil, fault.From(err, fault.Sandbox)
	}
	if code != 0 && (code != 1 || !harmless().MatchString(said)) {
		return nil, fault.New(fault.Sandbox, "cannot read the files in %s: %s", Workdir, said)
	}
	return scan.tree, nil
}

type scanner struct {
	ScanOptions
	tree         Tree
	limits       limits.Limits
	binaryBudget int64
	// buffer is reused, since most files are the same as in the baseline.
	buffer []byte
}

func (s *scanner) read(output io.Reader) error {
	archive := tar.NewReader(bufio.NewReaderSize(output, 64<<10))
	// A sparse file is far longer to read than the disk that it takes.
	left := int64(s.limits.Get(limits.SandboxDisk))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if left -= inodeBytes/2 + int64(len(header.Name)+len(header.Linkname)); header.Size > left {
			return s.limits.Exceeded(limits.SandboxDisk)
		}
		left -= header.Size
		name := strings.TrimPrefix(header.Name, "./")
		switch header.Typeflag {
		case tar.TypeReg:
			if s.tree[name], err = s.file(name, header, archive); err != nil {
				return err
			}
		case tar.TypeSymlink:
			s.tree[name] = s.keep(name, Entry{Link: true, sum: sha256.Sum256([]byte(header.Linkname))}, []byte(header.Linkname))
		case tar.TypeLink:
			if first, found := s.tree[strings.TrimPrefix(header.Linkname, "./")]; found {
				s.tree[name] = s.keep(name, first, []byte(first.Content))
			}
		}
	}
}

func (s *scanner) file(name string, header *tar.Header, content io.Reader) (Entry, error) {
	size := header.Size
	if size > s.Budget {
		size = min(size, sniffBytes)
	}
	s.buffer = slices.Grow(s.buffer[:0], int(size))[:size]
	if _, err := io.ReadFull(content, s.buffer); err != nil {
		return Entry{}, err
	}
	entry := Entry{executable: header.Mode&0o100 != 0, Binary: bytes.IndexByte(s.buffer[:min(size, sniffBytes)], 0) >= 0}
	if size == header.Size {
		entry.sum = sha256.Sum256(s.buffer)
		return s.keep(name, entry, s.buffer), nil
	}
	hash := sha256.New()
	hash.Write(s.buffer)
	_, err := io.Copy(hash, content)
	entry.sum, entry.TooLarge = [sha256.Size]byte(hash.Sum(nil)), true
	return entry, err
}

func (s *scanner) keep(name string, entry Entry, content []byte) Entry {
	switch before, found := s.Baseline[name]; {
	case found && before.Same(entry):
		return before
	case entry.TooLarge || entry.Binary && s.Baseline == nil:
	case entry.Binary:
		// Build products must not crowd out the sources, so they have a budget of their own.
		text := readableText(content)
		if s.binaryBudget -= int64(len(text)); s.binaryBudget < 0 {
			text, entry.TooLarge = "", true
		}
		entry.Content = text
	case int64(len(content)) > s.Budget || s.Wanted != nil && !s.Wanted(name):
		entry.Content, entry.TooLarge = "", true
	default:
		s.Budget -= int64(len(content))
		entry.Content = string(content)
	}
	return entry
}

// readableText drops NULs, so that neither a stray one nor UTF-16 hides text,
// and puts each stretch of printable characters on a line.
func readableText(content []byte) string {
	const shortestWord = 3
	var text strings.Builder
	unprintable := func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }
	for stretch := range bytes.FieldsFuncSeq(bytes.ReplaceAll(content, []byte{0}, nil), unprintable) {
		if len(stretch) >= shortestWord {
			text.Write(stretch)
			text.WriteByte('\n')
		}
	}
	return text.String()
}
