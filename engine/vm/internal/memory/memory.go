// Package memory gives many instances the same initial linear memory, and puts
// it back after use, by the cheapest means that the system has.
package memory

// Template is the contents that memories start from.
type Template struct {
	// Bytes is zero at first. It must not change once Clone has been called.
	Bytes []byte
	// shared is nil where pages cannot be shared, and clones are then copies.
	shared sharedPages
}

type sharedPages interface {
	clone(limit int) (Linear, error)
	close() error
}

// Linear is a private, growable view of a Template.
type Linear interface {
	// Resize returns the first size bytes. Those beyond the template start as zero.
	Resize(size int) ([]byte, error)
	// Reset undoes every write. The memory must be resized before it is used again.
	Reset() error
	Close() error
}

// NewTemplate returns size bytes of zeros.
func NewTemplate(size int) *Template {
	if bytes, shared, err := share(size); err == nil {
		return &Template{Bytes: bytes, shared: shared}
	}
	return &Template{Bytes: make([]byte, size)}
}

// Clone returns a memory that can grow to limit bytes.
func (t *Template) Clone(limit int) (Linear, error) {
	if t.shared != nil {
		return t.shared.clone(max(limit, len(t.Bytes)))
	}
	linear := &copied{template: t.Bytes}
	return linear, linear.Reset()
}

// Close frees the template. Its clones must be closed first.
func (t *Template) Close() error {
	if t.shared == nil {
		return nil
	}
	return t.shared.close()
}

type copied struct {
	template, bytes []byte
}

func (c *copied) Resize(size int) ([]byte, error) {
	if size > len(c.bytes) {
		c.bytes = append(c.bytes, make([]byte, size-len(c.bytes))...)
	}
	return c.bytes[:size], nil
}

func (c *copied) Reset() error {
	// An idle memory keeps some room to grow, but not all that a hog took.
	if cap(c.bytes) > 2*len(c.template) {
		c.bytes = nil
	}
	c.bytes = append(c.bytes[:0], c.template...)
	return nil
}

func (c *copied) Close() error { return nil }
