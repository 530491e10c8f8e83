package typescript

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// aliases are the "paths" and "baseUrl" of a tsconfig.json.
type aliases struct {
	paths map[string][]string
	// pathsDir is the folder of the file that gave the paths.
	pathsDir string
	baseDir  string
}

// readAliases applies a tsconfig and the project's files that it extends.
func (r *resolver) readAliases(name string, into *aliases, seen map[string]bool) error {
	var config struct {
		Extends         any `json:"extends"`
		CompilerOptions struct {
			BaseURL *string             `json:"baseUrl"`
			Paths   map[string][]string `json:"paths"`
		} `json:"compilerOptions"`
	}
	if seen[name] {
		return nil
	}
	seen[name] = true
	if _, err := r.readConfig(name, &config); err != nil {
		return err
	}
	dir := path.Dir(name)
	parents, isList := config.Extends.([]any)
	if !isList {
		parents = []any{config.Extends}
	}
	for _, parent := range parents {
		if parent, _ := parent.(string); isRelative(parent) {
			if err := r.readAliases(path.Join(dir, strings.TrimSuffix(parent, ".json")+".json"), into, seen); err != nil {
				return err
			}
		}
	}
	if base := config.CompilerOptions.BaseURL; base != nil {
		into.baseDir = path.Join(dir, *base)
	}
	if config.CompilerOptions.Paths != nil {
		into.paths, into.pathsDir = config.CompilerOptions.Paths, dir
	}
	return nil
}

func (r *resolver) aliasesFor(dir string) (*aliases, error) {
	found := &aliases{}
	for _, parent := range r.ancestors(dir) {
		name := path.Join(parent, "tsconfig.json")
		if !r.project.Files.Has(name) {
			continue
		}
		if known, cached := r.aliases.Load(name); cached {
			return known.(*aliases), nil
		}
		if err := r.readAliases(name, found, map[string]bool{}); err != nil {
			return nil, err
		}
		r.aliases.Store(name, found)
		break
	}
	return found, nil
}

func (r *resolver) alias(specifier, dir string) (string, error) {
	if isDependency(dir + "/") {
		return "", errNotFound
	}
	table, err := r.aliasesFor(dir)
	if err != nil {
		return "", err
	}
	var candidates []string
	if pattern, filler, found := bestPattern(slices.Sorted(maps.Keys(table.paths)), specifier); found {
		base := cmp.Or(table.baseDir, table.pathsDir)
		for _, target := range table.paths[pattern] {
			if !strings.HasSuffix(target, ".d.ts") {
				candidates = append(candidates, path.Join(base, strings.Replace(target, "*", filler, 1)))
			}
		}
	}
	if table.baseDir != "" && !isOutside(table.baseDir) {
		candidates = append(candidates, path.Join(table.baseDir, specifier))
	}
	return first(candidates, r.fileOrDir)
}
