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

// parseIntegersDirectly puts a short cut before strtod, which reads each number
// in JSON and takes thousands of instructions over the least of them. It is for
// digits that a double holds exactly, followed by what ends a value.
func (g *glue) parseIntegersDirectly() {
	const text, end, at, next, value, mostDigits = 0, 1, 2, 3, 4, 15
	const f64ConvertI64U w.Opcode = 0xba
	// The function added below trades bodies with strtod, so this call reaches the original.
	added := uint32(len(g.Imports) + len(g.Code))
	code := w.Code{}.Op(w.LocalGet, text).Op(w.LocalSet, at).Open(w.Loop).
		Op(w.LocalGet, at).Op(w.I32Load8U, 0, 0).Op(w.LocalTee, next).I32('0').Op(w.I32Sub).I32(10).Op(w.I32LtU).Open(w.If).
		Op(w.LocalGet, value).I64(10).Op(w.I64Mul).
		Op(w.LocalGet, next).I32('0').Op(w.I32Sub).Op(w.I64ExtendI32U).Op(w.I64Add).Op(w.LocalSet, value).
		Op(w.LocalGet, at).I32(1).Op(w.I32Add).Op(w.LocalSet, at).Op(w.Br, 1).
		Op(w.End).Op(w.End).
		I32(0)
	for _, ending := range ",]}" {
		code = code.Op(w.LocalGet, next).I32(ending).Op(w.I32Eq).Op(w.I32Or)
	}
	code = code.Op(w.LocalGet, at).Op(w.LocalGet, text).Op(w.I32Sub).I32(1).Op(w.I32Sub).I32(mostDigits).Op(w.I32LtU).Op(w.I32And).Open(w.If).
		Op(w.LocalGet, end).Open(w.If).Op(w.LocalGet, end).Op(w.LocalGet, at).Op(w.I32Store, 2, 0).Op(w.End).
		Op(w.LocalGet, value).Op(f64ConvertI64U).Op(w.Return).Op(w.End).
		Op(w.LocalGet, text).Op(w.LocalGet, end).Op(w.Call, added)
	g.AddFunc(signature(i32s(2), w.F64), []w.ValueType{w.I32, w.I32, w.I64}, code)
	original, shortCut := g.body(strtod), g.body(added-g.added)
	*original, *shortCut = *shortCut, *original
}
