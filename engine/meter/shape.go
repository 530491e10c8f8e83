package meter

import "fmt"

const maxFrame = 1 << 20

func (f *function) compileCost(flow *flow, charges []charge) int64 {
	return int64(len(charges)) + flow.edges
}

func (r *rewriter) addCompileCost(cost, frame int64) error {
	if frame > maxFrame {
		return fmt.Errorf("its frame may take %d bytes of stack, and the most allowed is %d", frame, maxFrame)
	}
	r.compileTotal += cost
	return nil
}
