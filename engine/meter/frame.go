package meter

import "github.com/wasmeval/wasmeval/engine/wasmbin"

const maxUncountedFrame = 4 << 10

// frameBytes estimates the native stack that a call takes.
func (f *function) frameBytes(flow *flow) int64 {
	slots := int64(len(f.locals))
	for _, b := range flow.blocks {
		slots += int64(b.merged)
	}
	for i := range f.instrs {
		if op := f.instrs[i].Op; op == wasmbin.LocalSet || op == wasmbin.LocalTee {
			slots++
		}
	}
	return 96 + 4*slots
}
