package build

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	maxProjectFiles = 200_000
	mostNotes       = 5
)

var (
	skippedDirs = []string{"node_modules", ".wasmeval", ".niceeval", ".next", ".venv", "__pycache__"}
	// A folder that holds one of these is build output or a run.
	outputMarkers = []string{"CACHEDIR.TAG", "journal.jsonl.zst"}
)

// Files lists what a build may read in a project: regular files, and links to
// them, that are neither secrets, dependencies nor output.
func Files(root string) ([]string, error) {
	found, err := survey(root)
	return found.files, err
}

// Why a file or folder is left out.
const (
	secretReason     = "looks like a secret, and secrets are never packed"
	linkReason       = "is a link, but not to a file in the project"
	unreadableReason = "cannot be read"
)

// contents is a project as a build sees it.
type contents struct {
	root  string
	files guest.Files
	// leftOut has the reason for each path that an author might expect to be packed.
	leftOut map[string]string
}

func survey(root string) (*contents, error) {
	found := &contents{root: root, leftOut: map[string]string{}}
	err := found.walk("", false)
	slices.Sort(found.files)
	return found, err
}

// walk still takes eval files from a secret's place, as evals/credentials/ may be evals about them.
func (c *contents) walk(dir string, inSecret bool) error {
	entries, err := os.ReadDir(filepath.Join(c.root, dir))
	if dir != "" && os.IsPermission(err) {
		c.leftOut[dir] = unreadableReason
		return nil
	}
	if dir != "" && slices.ContainsFunc(entries, marksOutput) {
		return nil
	}
	for _, entry := range entries {
		name, secret := path.Join(dir, entry.Name()), inSecret || isSecret(entry.Name())
		switch isLink := entry.Type()&fs.ModeSymlink != 0; {
		case slices.Contains(skippedDirs, entry.Name()):
		case entry.IsDir() && (!secret || !strings.HasPrefix(entry.Name(), ".")):
			if err := c.walk(name, secret); err != nil {
				return err
			}
		case secret && (entry.IsDir() || !guest.IsEvalFile(name)):
			c.leftOut[name] = secretReason
		case entry.Type().IsRegular() || isLink && linksWithin(c.root, name):
			if c.files = append(c.files, name); len(c.files) > maxProjectFiles {
				return fault.New(fault.Usage, "%s holds more than %d files", c.root, maxProjectFiles).
					WithHint("keep the evals in a folder of their own, and name that")
			}
		case isLink:
			c.leftOut[name] = linkReason
		}
	}
	return err
}

// lostEvals refuses to run the rest of a project as if it were the whole.
func (c *contents) lostEvals() error {
	hasEvalsDir := slices.ContainsFunc(c.files.Under(guest.EvalsDir), guest.IsEvalFile)
	for _, name := range slices.Sorted(maps.Keys(c.leftOut)) {
		searched := isUnder(name, guest.EvalsDir) || !hasEvalsDir && !isUnder(name, guest.WorkspaceDir)
		// Editors mark an open file with a link that starts with a dot.
		if searched && guest.IsEvalFile(name) && !strings.HasPrefix(path.Base(name), ".") {
			return fault.New(fault.Usage, "%s %s", name, c.leftOut[name]).WithHint("copy the eval into the project")
		}
	}
	return nil
}

// notes names what is missing from folders that are packed whole, and what may hide evals.
func (c *contents) notes(loaded []string) (notes []string) {
	whole := append([]string{guest.WorkspaceDir}, loaded...)
	for _, name := range slices.Sorted(maps.Keys(c.leftOut)) {
		reason, inFolder := c.leftOut[name], func(dir string) bool { return isUnder(name, dir) }
		if slices.ContainsFunc(whole, inFolder) || reason != secretReason && inFolder(guest.EvalsDir) {
			notes = append(notes, name+" is left out of the pack: it "+reason)
		}
	}
	if more := len(notes) - mostNotes; more > 1 {
		notes = append(notes[:mostNotes], fmt.Sprintf("so are %d more", more))
	}
	return notes
}

func isUnder(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

func marksOutput(entry fs.DirEntry) bool { return slices.Contains(outputMarkers, entry.Name()) }

func linksWithin(root, name string) bool {
	target, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return false
	}
	inside, err := filepath.Rel(root, target)
	if err != nil || !filepath.IsLocal(inside) || hasSecretPart(filepath.ToSlash(inside)) || strings.HasPrefix(inside, ".wasmeval") {
		return false
	}
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular()
}
