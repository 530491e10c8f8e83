package cache

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// FramesFile is the file in an entry that holds its frames: each a length, that
// many bytes, and a checksum of the entry's key and all bytes so far.
const FramesFile = "frames"

// ErrDamaged means that an entry is not as it was written.
var ErrDamaged = errors.New("damaged cache entry")

func checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// WriteFrames writes the frames of the entry in dir.
func WriteFrames(dir, key string, frames ...[]byte) error {
	file, err := os.OpenFile(filepath.Join(dir, FramesFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// The buffer keeps the first error for Flush.
	buffer, sum := bufio.NewWriterSize(file, 64<<10), checksum(0, []byte(key))
	for _, frame := range frames {
		sum = checksum(sum, frame)
		_, _ = buffer.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(frame))))
		_, _ = buffer.Write(frame)
		_, _ = buffer.Write(binary.LittleEndian.AppendUint32(nil, sum))
	}
	return errors.Join(buffer.Flush(), file.Close())
}

// Frames reads an entry's frames in order, and checks each.
type Frames struct {
	file   *os.File
	reader *bufio.Reader
	size   int64
	sum    uint32
}

// OpenFrames opens the frames of the entry in dir.
func OpenFrames(dir, key string) (*Frames, error) {
	file, err := os.Open(filepath.Join(dir, FramesFile))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Frames{file: file, reader: bufio.NewReader(file), size: info.Size(), sum: checksum(0, []byte(key))}, nil
}

// Next returns the next frame.
func (f *Frames) Next() ([]byte, error) {
	length, err := f.word()
	if err != nil || int64(length) > f.size {
		return nil, ErrDamaged
	}
	frame := make([]byte, length)
	return frame, f.body(frame)
}

// Fill reads the next frame, whose length is known, into place.
func (f *Frames) Fill(frame []byte) error {
	if length, err := f.word(); err != nil || int(length) != len(frame) {
		return ErrDamaged
	}
	return f.body(frame)
}

// Close closes the file.
func (f *Frames) Close() error { return f.file.Close() }

func (f *Frames) body(frame []byte) error {
	if _, err := io.ReadFull(f.reader, frame); err != nil {
		return err
	}
	f.sum = checksum(f.sum, frame)
	if sum, err := f.word(); err != nil || sum != f.sum {
		return ErrDamaged
	}
	return nil
}

func (f *Frames) word() (uint32, error) {
	var word [4]byte
	_, err := io.ReadFull(f.reader, word[:])
	return binary.LittleEndian.Uint32(word[:]), err
}
