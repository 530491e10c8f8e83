package hostfns

import (
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/check"
	"github.com/wasmeval/wasmeval/hostfns/dataset"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const fuelPerListedAsset = 100

type assetRequest struct {
	Op     string `json:"op"`
	Path   string `json:"path"`
	Binary bool   `json:"binary"`
	Format string `json:"format"`
	Index  int    `json:"index"`
	Limit  *int   `json:"limit"`
}

// serveAsset charges for what it hands over. Parsing is done once for the whole
// run, and is free, so that an attempt's fuel does not depend on which came first.
func (e *endpoint) serveAsset(request []byte) ([]byte, error) {
	var r assetRequest
	if err := e.decode(request, &r); err != nil {
		return nil, err
	}
	switch r.Op {
	case "stat":
		return e.statAsset(r.Path)
	case "list":
		return e.listAssets(r.Path)
	case "read":
		return e.readAsset(r.Path, r.Binary)
	case "parse", "count", "rows":
		if _, found := e.config.Assets.Size(r.Path); !found {
			return nil, catchable(e.config.Assets.Missing(r.Path))
		}
		return e.parseAsset(&r)
	}
	return nil, check.Unknown("asset operation", r.Op, "read", "parse", "count", "rows", "stat", "list")
}

func (e *endpoint) statAsset(path string) ([]byte, error) {
	if size, found := e.config.Assets.Size(path); found {
		return append(e.extendReply(e.numberReply("size", int(size)), "kind"), `"file"}`...), nil
	}
	if e.isAssetFolder(path) {
		return e.valueReply("kind", "directory")
	}
	return e.valueReply("kind", "none")
}

func (e *endpoint) isAssetFolder(path string) bool {
	return dataset.Clean(path) == "" || len(e.config.Assets.Under(path)) > 0
}

func (e *endpoint) listAssets(folder string) ([]byte, error) {
	if !e.isAssetFolder(folder) {
		return nil, catchable(e.config.Assets.Missing(strings.TrimSuffix(folder, "/") + "/**"))
	}
	paths, prefix := e.config.Assets.Under(folder), dataset.Clean(folder)
	if err := e.config.Tank.Charge(uint64(len(paths)) * fuelPerListedAsset); err != nil {
		return nil, err
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i], _, _ = strings.Cut(strings.TrimPrefix(path[len(prefix):], "/"), "/")
	}
	slices.Sort(names)
	return e.valueReply("names", slices.Compact(names))
}

// openAsset returns a whole file, if it fits in a message.
func (e *endpoint) openAsset(path string) ([]byte, error) {
	size, found := e.config.Assets.Size(path)
	if !found {
		return nil, catchable(e.config.Assets.Missing(path))
	}
	if err := e.admitBytes(int(size)); err != nil {
		return nil, err
	}
	file, err := e.config.Assets.Open(path)
	return file.Data, err
}

func (e *endpoint) readAsset(path string, binary bool) ([]byte, error) {
	data, err := e.openAsset(path)
	if err != nil {
		return nil, err
	}
	if binary {
		return e.valueReply("base64", data)
	}
	text, err := dataset.Text(path, data)
	if err != nil {
		return nil, err
	}
	e.reply = append(wire.AppendString(e.openReply("content"), text), '}')
	return e.reply, nil
}

func (e *endpoint) parseAsset(r *assetRequest) ([]byte, error) {
	if r.Op == "parse" {
		document, err := e.config.Assets.Document(e.ctx, r.Path, r.Format)
		if err == nil {
			err = e.admitBytes(len(document))
		}
		if err != nil {
			return nil, err
		}
		e.reply = append(append(e.openReply("value"), document...), '}')
		return e.reply, nil
	}
	rows, err := e.config.Assets.Rows(e.ctx, r.Path, r.Format)
	switch {
	case err != nil:
		return nil, err
	case r.Op == "count":
		return e.numberReply("count", len(rows)), nil
	case r.Index < 0 || r.Limit != nil && *r.Limit < 0:
		return nil, fault.New(fault.Guest, "a row's index and limit cannot be negative")
	}
	if rows = rows[min(r.Index, len(rows)):]; r.Limit != nil {
		rows = rows[:min(*r.Limit, len(rows))]
	}
	return e.rowsReply(rows)
}

func (e *endpoint) rowsReply(rows []dataset.Row) ([]byte, error) {
	size := 0
	for _, row := range rows {
		size += len(row.Value) + 1
	}
	if err := e.admitBytes(size); err != nil {
		return nil, err
	}
	out := append(slices.Grow(e.openReply("rows"), size+3), '[')
	for i, row := range rows {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, row.Value...)
	}
	e.reply = append(out, "]}"...)
	return e.reply, nil
}
