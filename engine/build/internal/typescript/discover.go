package typescript

import (
	"path"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

type evalFile struct{ id, path string }

var undiscovered = []string{"node_modules", ".git", ".niceeval", "dist", ".next"}

// discover finds the evals under evals/ or, if there are none, in the project itself.
func discover(project guest.Project) ([]evalFile, error) {
	if project.Only != "" {
		id, isEval := guest.CutEvalSuffix(project.Only)
		if !isEval {
			id = strings.TrimSuffix(project.Only, path.Ext(project.Only))
		}
		return []evalFile{{strings.TrimPrefix(id, guest.EvalsDir+"/"), project.Only}}, nil
	}
	var inside, outside []evalFile
	for _, name := range project.Files {
		id, isEval := guest.CutEvalSuffix(name)
		if !isEval || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(undiscovered, part) }) {
			continue
		}
		if id, under := strings.CutPrefix(id, guest.EvalsDir+"/"); under {
			inside = append(inside, evalFile{id, name})
		} else if !strings.HasPrefix(id, guest.WorkspaceDir+"/") {
			outside = append(outside, evalFile{id, name})
		}
	}
	if len(inside) > 0 {
		return inside, nil
	}
	if len(outside) > 0 {
		return outside, nil
	}
	return nil, fault.New(fault.Usage, "%s has no evals", project.Root).
		WithHint("name each file evals/NAME.eval.ts, or start a project with `wasmeval init DIR`")
}
