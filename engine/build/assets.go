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

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// assetSet is the files that go into a pack.
type assetSet struct {
	project guest.Project
	// from leads from a path in the pack to the file on disk.
	from map[string]string
	// supplied marks the paths that --asset gave.
	supplied map[string]bool
}

func chooseAssets(project guest.Project, compiled *guest.Compiled, globs []string, overrides map[string]string) (*assetSet, error) {
	set := &assetSet{project, map[string]string{}, map[string]bool{}}
	set.add(compiled.Sources...)
	set.add(project.Files.Under(guest.WorkspaceDir)...)
	for _, ref := range compiled.Refs {
		set.add(ref.Path)
		// Any word may happen to be a folder's name, so a folder must surely be loaded.
		if ref.Certain {
			set.add(project.Files.Under(ref.Path)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if err := set.supply(name, overrides[name], compiled, globs); err != nil {
			return nil, err
		}
	}
	for _, glob := range globs {
		if err := set.addGlob(glob); err != nil {
			return nil, err
		}
	}
	for _, ref := range compiled.Refs {
		if ref.Certain && set.from[ref.Path] == "" && len(project.Files.Under(ref.Path)) == 0 {
			return nil, set.missing(ref)
		}
	}
	return set, nil
}

func (s *assetSet) add(names ...string) {
	for _, name := range names {
		if !s.supplied[name] && s.project.Files.Has(name) {
			s.from[name] = filepath.Join(s.project.Root, name)
		}
	}
}

func matchesGlob(glob, name string) bool {
	glob = path.Clean(glob)
	return doublestar.MatchUnvalidated(glob, name) || strings.HasPrefix(name, glob+"/")
}

// checkGlob bounds the patterns that a glob's braces stand for, as each is tried on every file.
func checkGlob(glob string) error {
	const mostPatterns = 1_000
	if !doublestar.ValidatePattern(glob) {
		return fault.New(fault.Usage, "%q in assets is not a valid glob", glob)
	}
	patterns := 1
	for group := range strings.SplitSeq(glob, "{") {
		if patterns *= 1 + strings.Count(group, ","); patterns > mostPatterns {
			return fault.New(fault.Usage, "the glob %q in assets has more than %d alternatives", glob, mostPatterns).WithHint("split it up")
		}
	}
	return nil
}

func (s *assetSet) addGlob(glob string) error {
	matches := func(name string) bool { return matchesGlob(glob, name) }
	matched := slices.DeleteFunc(slices.Clone(s.project.Files), func(name string) bool { return !matches(name) })
	if len(matched) == 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(s.supplied)), matches) {
		return fault.New(fault.Usage, "%s: %q in assets matches no file that can be packed", metadataFile, glob).
			WithHint("globs are relative to the project, such as fixtures/**/*.json; secrets are never packed")
	}
	s.add(matched...)
	return nil
}

// supply refuses a name that no eval uses: a slip would otherwise run the pack's own rows.
func (s *assetSet) supply(name, file string, compiled *guest.Compiled, globs []string) error {
	inGlobs := func(name string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool { return matchesGlob(glob, name) })
	}
	known, mentioned := map[string]bool{}, false
	name = dataset.Clean(name)
	for _, ref := range compiled.Refs {
		mentioned = mentioned || ref.Path == name
		if ref.Certain || s.from[ref.Path] != "" {
			known[ref.Path] = true
		}
	}
	for _, file := range s.project.Files {
		if inGlobs(file) {
			known[file] = true
		}
	}
	candidates := slices.Sorted(maps.Keys(known))
	targets := slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
		base := path.Base(candidate)
		return base != name && strings.TrimSuffix(base, path.Ext(base)) != name
	})
	if known[name] || len(targets) == 0 && (mentioned || inGlobs(name)) {
		targets = []string{name}
	}
	switch {
	case len(targets) == 0 || !fs.ValidPath(targets[0]):
		return fault.New(fault.Usage, "--asset %s: no eval refers to a file of that name", name).WithHint("%s", fault.Suggest(name, candidates))
	case len(targets) > 1:
		return fault.New(fault.Usage, "--asset %s could mean %s", name, strings.Join(targets, " or ")).WithHint("give the whole path")
	case isSecret(filepath.Base(file)):
		return fault.New(fault.Usage, "--asset %s: %s looks like a secret, and secrets are never packed", name, file)
	}
	s.from[targets[0]], s.supplied[targets[0]] = file, true
	return nil
}

func (s *assetSet) missing(ref guest.Ref) error {
	problem, hint := "does not exist", "supply it with --asset "+ref.Path+"=FILE"
	_, err := os.Lstat(filepath.Join(s.project.Root, ref.Path))
	_, errAbove := os.Lstat(filepath.Join(s.project.Root, "..", ref.Path))
	if fromSource := path.Join(path.Dir(ref.From), ref.Path); err != nil && s.project.Files.Has(fromSource) {
		hint = fmt.Sprintf("paths start at the project's folder, so write %q", fromSource)
	} else if !fs.ValidPath(ref.Path) {
		problem, hint = "is outside the project", "move it into the project"
	} else if hasSecretPart(ref.Path) {
		problem, hint = secretReason, "if it is not one, rename it"
	} else if err == nil {
		problem, hint = "cannot be packed: it is empty, is a dependency, or links out of the project", "copy it into the project, or "+hint
	} else if errAbove == nil && filepath.Base(s.project.Root) == guest.EvalsDir {
		hint = "the project seems to be the folder above " + guest.EvalsDir + ", so name that"
	} else if near := fault.DidYouMean(ref.Path, s.project.Files); near != "" {
		hint = near + " Or " + hint
	}
	return fault.New(fault.Usage, "%s:%d: %s %s", ref.From, ref.Line, ref.Path, problem).WithHint("%s", hint)
}

func (s *assetSet) read(generated map[string][]byte) (map[string]pack.File, error) {
	files := map[string]pack.File{}
	var total int64
	for _, name := range slices.Sorted(maps.Keys(s.from)) {
		if info, err := os.Stat(s.from[name]); err == nil {
			if total += info.Size(); total > pack.MaxAssetBytes {
				return nil, pack.AssetsTooLarge(name)
			}
		}
		data, err := os.ReadFile(s.from[name])
		if err != nil {
			return nil, fault.New(fault.Usage, "reading asset %s: %w", name, err)
		}
		if isPrivateKey(data) {
			return nil, fault.New(fault.Usage, "%s holds a private key, and secrets are never packed", name).
				WithHint("move it out of the folders that evals use")
		}
		file := pack.File{Data: data}
		if format := dataset.FormatOf(s.from[name]); s.supplied[name] && format != dataset.FormatOf(name) && format != "text" {
			file.Format = format
		}
		files[name] = file
	}
	for name, data := range generated {
		files[name] = pack.File{Data: data}
	}
	return files, nil
}
