package view

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

//go:embed app/*.ts app/*.css
var app embed.FS

// page is the whole app, inline. Its policy admits that script and that style
// by their hashes, and nothing else.
type page struct{ script, style string }

var bundledPage = sync.OnceValues(func() (page, error) {
	result := api.Build(api.BuildOptions{
		EntryPoints: []string{"./main.ts"}, Outdir: "out", Bundle: true, Format: api.FormatIIFE, Target: api.ES2022,
		MinifyWhitespace: true, MinifySyntax: true, MinifyIdentifiers: true, TsconfigRaw: "{}",
		Plugins: []api.Plugin{{Name: "embedded", Setup: loadEmbedded}},
	})
	if len(result.Errors) > 0 {
		return page{}, fmt.Errorf("bundling the viewer: %s", strings.Join(api.FormatMessages(result.Errors, api.FormatMessagesOptions{}), ""))
	}
	var bundled page
	for _, file := range result.OutputFiles {
		if strings.HasSuffix(file.Path, ".css") {
			bundled.style = string(file.Contents)
		} else {
			bundled.script = string(file.Contents)
		}
	}
	return bundled, nil
})

func loadEmbedded(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: path.Join("app", args.Path), Namespace: "embedded"}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: "."}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		source, err := app.ReadFile(args.Path)
		return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderDefault}, err
	})
}

func (p page) policy(connect string) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; script-src " + hash(p.script) + "; style-src " + hash(p.style) + "; img-src data:; connect-src " + connect +
		"; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
}

const icon = `data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Crect width='24' height='24' rx='6' fill='%235b4ee6'/%3E` +
	`%3Cpath d='M6 12.5l4 4 8-9' fill='none' stroke='%23fff' stroke-width='2.6'/%3E%3C/svg%3E`

// opening is the page up to where a self-contained file has its data.
func (p page) opening(connect string) string {
	return `<!doctype html><html lang="en"><head><meta charset="utf-8">` +
		`<meta http-equiv="Content-Security-Policy" content="` + p.policy(connect) + `">` +
		`<meta name="viewport" content="width=device-width,initial-scale=1"><meta name="referrer" content="no-referrer">` +
		`<title>wasmeval</title><link rel="icon" href="` + icon + `"><style>` + p.style + "</style></head>" +
		"<body><noscript>The wasmeval viewer needs JavaScript.</noscript>\n"
}

func (p page) closing() string { return "<script>" + p.script + "</script></body></html>\n" }
