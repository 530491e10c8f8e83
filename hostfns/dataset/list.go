package dataset

// listWriter builds a JSON array and remembers where its elements are.
type listWriter struct {
	out    []byte
	starts []int
	rows   []Row
}

// startRow begins an element, which the caller then appends to out.
func (w *listWriter) startRow(line int) {
	w.out = append(w.out, ',')
	w.starts = append(w.starts, len(w.out))
	w.rows = append(w.rows, Row{Line: line})
}

func (w *listWriter) finish() content {
	if len(w.rows) == 0 {
		return content{document: []byte("[]")}
	}
	w.out[0] = '['
	w.out = append(w.out, ']')
	end := len(w.out) - 1
	for i := len(w.rows) - 1; i >= 0; i-- {
		w.rows[i].Value = w.out[w.starts[i]:end:end]
		end = w.starts[i] - 1
	}
	return content{document: w.out, rows: w.rows}
}
