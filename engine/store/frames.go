package store

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	maxFrameBytes    = 1 << 30
	cachedFrameBytes = 48 << 20
	// A frame of unknown size is unpacked by copying it again and again as it grows.
	mostUnsizedBlocks = 256
	blockHeaderBytes  = 3
	checksumBytes     = 4
	runLengthBlock    = 1
)

// errTorn marks a frame that the file ends in: one being written, or one that a kill cut short.
var errTorn = errors.New("the journal ends inside a frame")

var frameDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFrameBytes), zstd.WithDecoderLowmem(true))
})

// readFrame unpacks the frame at an offset into buffer, and returns where the
// next one starts. At the end of the file it returns io.EOF.
func readFrame(journal io.ReaderAt, offset int64, buffer []byte) (lines []byte, next int64, err error) {
	if next, err = frameEnd(journal, offset); err != nil {
		return nil, 0, err
	}
	packed := make([]byte, next-offset)
	if _, err := journal.ReadAt(packed, offset); err != nil {
		return nil, 0, tornIfShort(err)
	}
	decoder, err := frameDecoder()
	if err != nil {
		return nil, 0, err
	}
	lines, err = decoder.DecodeAll(packed, buffer[:0])
	return lines, next, err
}

// frameEnd steps over a frame's blocks (RFC 8878, section 3.1.1.2), as the
// library cannot say where one frame ends and the next begins.
func frameEnd(journal io.ReaderAt, offset int64) (int64, error) {
	var start [zstd.HeaderMaxSize]byte
	read, err := journal.ReadAt(start[:], offset)
	if read == 0 {
		return 0, err
	}
	var header zstd.Header
	if err := header.Decode(start[:read]); err != nil {
		return 0, tornIfShort(err)
	}
	end := offset + int64(header.HeaderSize) + int64(header.SkippableSize)
	for blocks, last := 0, header.Skippable; !last && end-offset <= maxFrameBytes; blocks++ {
		if blocks == mostUnsizedBlocks && !header.HasFCS {
			return 0, errors.New("a long frame does not give its size")
		}
		var block [blockHeaderBytes]byte
		if _, err := journal.ReadAt(block[:], end); err != nil {
			return 0, tornIfShort(err)
		}
		bits := int64(block[0]) | int64(block[1])<<8 | int64(block[2])<<16
		size := bits >> 3
		if bits>>1&3 == runLengthBlock {
			size = 1
		}
		end, last = end+blockHeaderBytes+size, bits&1 == 1
	}
	if end-offset > maxFrameBytes {
		return 0, fmt.Errorf("a frame is larger than %d bytes", maxFrameBytes)
	}
	if header.HasCheckSum {
		end += checksumBytes
	}
	return end, nil
}

func tornIfShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTorn
	}
	return err
}

// frameCache keeps recent frames. Attempts finish roughly in plan order, so
// reading them in that order needs only a few frames at a time.
type frameCache struct {
	frames []cachedFrame
	bytes  int
}

type cachedFrame struct {
	offset int64
	lines  []byte
}

func (c *frameCache) line(journal io.ReaderAt, at Position) ([]byte, error) {
	index := len(c.frames) - 1
	for index >= 0 && c.frames[index].offset != at.Frame {
		index--
	}
	var frame cachedFrame
	if index >= 0 {
		frame = c.frames[index]
		c.frames = slices.Delete(c.frames, index, index+1)
	} else {
		lines, _, err := readFrame(journal, at.Frame, nil)
		if err != nil {
			return nil, err
		}
		frame, c.bytes = cachedFrame{at.Frame, lines}, c.bytes+len(lines)
		for len(c.frames) > 0 && c.bytes > cachedFrameBytes {
			c.bytes -= len(c.frames[0].lines)
			c.frames = slices.Delete(c.frames, 0, 1)
		}
	}
	c.frames = append(c.frames, frame)
	if at.Start < 0 || at.End < at.Start || int(at.End) > len(frame.lines) {
		return nil, errors.New("there is no record there")
	}
	return frame.lines[at.Start:at.End], nil
}
