package quickjs

import w "github.com/wasmeval/wasmeval/engine/wasmbin"

// body takes an index from before the glue's imports were added.
func (g *glue) body(function uint32) *w.Body {
	return &g.Code[function+g.added-uint32(len(g.Imports))]
}

// reportUsableSizes gives QuickJS the size of each block of dlmalloc. As shipped
// it is told 0, so that its collector counts blocks, however large they are.
func (g *glue) reportUsableSizes() {
	const block, headerSize, flagBits = 0, 4, 7
	*g.body(mallocUsableSize) = w.Body{Code: w.Code{}.
		Op(w.LocalGet, block).Open(w.If, w.I32).
		Op(w.LocalGet, block).I32(headerSize).Op(w.I32Sub).Op(w.I32Load, 2, 0).
		I32(^flagBits).Op(w.I32And).I32(headerSize).Op(w.I32Sub).
		Op(w.Else).I32(0).Op(w.End).Op(w.End)}
}

// locateEveryStatement has the parser note where each statement begins. As
// shipped it does so for few kinds, so that an error in `const a = b.c` is put
// on the line of an earlier statement.
func (g *glue) locateEveryStatement() {
	const parser = 0
	body := g.body(parseStatement)
	body.Code = append(w.Code{}.Op(w.LocalGet, parser).Op(w.Call, emitSourceLocation+g.added), body.Code...)
}
