package typescript

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// resolver finds the file that an import names, as a bundler for the browser
// would. esbuild's own resolver cannot be kept from reading outside the project.
type resolver struct {
	*files
	manifests sync.Map
	aliases   sync.Map
}

// emptyModule stands for a module that a package's "browser" field switches off.
const emptyModule = sdkPrefix + "empty"

var implicitExtensions = []string{".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".json"}

// TypeScript imports a source by the name that it would have once compiled.
var sourceExtensions = map[string][]string{".js": {".ts", ".tsx"}, ".jsx": {".tsx"}, ".mjs": {".mts"}, ".cjs": {".cts"}}

func isRelative(specifier string) bool {
	return specifier == "." || specifier == ".." || strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../")
}

// resolve takes the condition "import" or "require".
func (r *resolver) resolve(specifier, importer, condition string) (string, error) {
	dir := path.Dir(importer)
	if path.IsAbs(specifier) || strings.ContainsAny(specifier, `:\`) {
		return "", errors.New("only relative paths and npm packages can be imported")
	}
	owner, err := r.owner(dir)
	if err != nil {
		return "", err
	}
	if replacement, replaced := owner.replacement(specifier); replaced && !isRelative(specifier) {
		if specifier, dir = replacement, owner.dir; replacement == emptyModule {
			return emptyModule, nil
		}
	}
	var found string
	switch {
	case isRelative(specifier):
		found, err = r.fileOrDir(path.Join(dir, specifier))
	case strings.HasPrefix(specifier, "#") && owner.Imports != nil:
		found, err = r.mapped(owner, owner.Imports, specifier, condition)
	default:
		if found, err = r.alias(specifier, dir); errors.Is(err, errNotFound) {
			found, err = r.dependency(specifier, dir, condition)
		}
	}
	if err != nil {
		return "", err
	}
	return r.forBrowser(found)
}

func (r *resolver) forBrowser(name string) (string, error) {
	owner, err := r.owner(path.Dir(name))
	if err != nil {
		return "", err
	}
	inside := "./" + strings.TrimPrefix(name, owner.dir+"/")
	for _, key := range []string{inside, strings.TrimSuffix(inside, ".js")} {
		if replacement, replaced := owner.replacement(key); replacement == emptyModule {
			return emptyModule, nil
		} else if replaced {
			return r.file(path.Join(owner.dir, replacement))
		}
	}
	return name, nil
}

// first returns the first result that is not errNotFound.
func first(names []string, find func(string) (string, error)) (string, error) {
	for _, name := range names {
		if found, err := find(name); !errors.Is(err, errNotFound) {
			return found, err
		}
	}
	return "", errNotFound
}

func (r *resolver) file(name string) (string, error) {
	candidates := []string{name}
	for _, extension := range implicitExtensions {
		candidates = append(candidates, name+extension)
	}
	for _, extension := range sourceExtensions[path.Ext(name)] {
		candidates = append(candidates, strings.TrimSuffix(name, path.Ext(name))+extension)
	}
	if isDependency(name) {
		// A package's compiled code is surer to work than the sources beside it.
		slices.SortStableFunc(candidates, func(a, b string) int { return rankTypeScript(a) - rankTypeScript(b) })
	}
	return first(candidates, r.locate)
}

func rankTypeScript(name string) int {
	if strings.Contains(path.Ext(name), "ts") {
		return 1
	}
	return 0
}

func (r *resolver) fileOrDir(name string) (string, error) {
	if found, err := r.file(name); !errors.Is(err, errNotFound) {
		return found, err
	}
	own, err := r.manifest(name)
	if err != nil {
		return "", err
	}
	var candidates []string
	for _, entry := range own.entries() {
		candidates = append(candidates, path.Join(name, entry), path.Join(name, entry, "index"))
	}
	return first(append(candidates, path.Join(name, "index")), r.file)
}

func (r *resolver) dependency(specifier, dir, condition string) (string, error) {
	parts := strings.Split(specifier, "/")
	split := 1
	if strings.HasPrefix(specifier, "@") {
		split = min(2, len(parts))
	}
	name, subpath := path.Join(parts[:split]...), strings.Join(append([]string{"."}, parts[split:]...), "/")
	for _, parent := range r.ancestors(dir) {
		folder := path.Join(parent, "node_modules", name)
		if !r.isDir(folder) {
			continue
		}
		own, err := r.manifest(folder)
		if err != nil {
			return "", err
		}
		if own.Exports == nil {
			return r.fileOrDir(path.Join(folder, subpath))
		}
		return r.mapped(own, own.Exports, subpath, condition)
	}
	return "", errNotInstalled
}

var errNotInstalled = errors.New("the package is not installed")

// mapped resolves through the "exports" or "imports" of a package.
func (r *resolver) mapped(own *manifest, table *targets, key, condition string) (string, error) {
	target := table.lookUp(key, []string{"worker", "browser", "module", condition, "default"})
	switch {
	case target == "":
		return "", fmt.Errorf("%s does not provide %q", path.Join(own.dir, manifestName), key)
	case isRelative(target):
		return r.file(path.Join(own.dir, target))
	case table == own.Imports:
		return r.dependency(target, own.dir, condition)
	default:
		return "", errNotFound
	}
}

// ancestors lists a folder and those above it: up to the project or, if that is trusted, to the top.
func (r *resolver) ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != "." || r.project.Trusted {
		parent := path.Join(dir, "..")
		if r.absolute(parent) == r.absolute(dir) {
			break
		}
		dir, dirs = parent, append(dirs, parent)
	}
	return dirs
}
