package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"

	"github.com/wasmeval/wasmeval/engine/build/internal/guest"
	"github.com/wasmeval/wasmeval/engine/build/internal/toolchain"
)

// scan finds the files that a source names, and whether it uses the sandbox or a judge.
func scan(compiled *guest.Compiled, name string, source []byte) error {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	sdk := importName(file)
	certain := map[ast.Expr]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			return false
		case *ast.CallExpr:
			switch function := calledName(node.Fun, sdk); {
			case sdk == "":
			case function == "Sandbox" && len(node.Args) == 0:
				toolchain.AddNeed(compiled, name, "sandbox")
			case function == "Judge" && len(node.Args) == 0:
				toolchain.AddNeed(compiled, name, "judge")
			case function == "eval.Rows" && len(node.Args) > 1:
				certain[node.Args[1]] = true
			case (function == "eval.Load" || function == "eval.ReadDir" || function == "SendFile" || function == "UploadDir") && len(node.Args) > 0:
				certain[node.Args[0]] = true
			}
		case *ast.BasicLit:
			if text, err := strconv.Unquote(node.Value); err == nil && node.Kind == token.STRING {
				toolchain.AddRef(compiled, guest.Ref{Path: text, From: name, Line: positions.Position(node.Pos()).Line, Certain: certain[node]})
			}
		}
		return true
	})
	return nil
}

// importName is what the file calls the SDK, or "" if it does not import it.
func importName(file *ast.File) string {
	for _, spec := range file.Imports {
		switch {
		case spec.Path.Value != strconv.Quote(sdkPackage):
		case spec.Name != nil:
			return spec.Name.Name
		default:
			return "eval"
		}
	}
	return ""
}

// calledName is "eval.Name" for one of the SDK's functions, and the bare name for a method.
func calledName(function ast.Expr, sdk string) string {
	switch function := function.(type) {
	case *ast.IndexExpr:
		return calledName(function.X, sdk)
	case *ast.Ident:
		if sdk == "." {
			return "eval." + function.Name
		}
	case *ast.SelectorExpr:
		if qualifier, ok := function.X.(*ast.Ident); ok && qualifier.Name == sdk {
			return "eval." + function.Sel.Name
		}
		return function.Sel.Name
	}
	return ""
}
