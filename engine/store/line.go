package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// A line is an attempt's JSON with one last key, the SHA-256 of all that comes before it.
const (
	digestKey    = `,"digest":"`
	digestEnding = "\"}"
	digestBytes  = len(digestKey) + 2*sha256.Size + len(digestEnding)
	evidenceKey  = `,"evidence":{"calls":`
)

// mostParts bounds a record's calls, events and assertions. The default limits leave room for a quarter as many.
const mostParts = 1 << 22

// ErrDigest marks a record that was changed after it was written.
var ErrDigest = errors.New("the record does not match its digest")

// encodeLine appends an attempt's line, with its line break, to an empty buffer.
func encodeLine(line *bytes.Buffer, attempt *record.Attempt) error {
	if err := json.MarshalWrite(line, attempt, wire.Options); err != nil {
		return fmt.Errorf("encoding the record of %s: %w", attempt.ID, err)
	}
	line.Truncate(line.Len() - len("}"))
	line.Write(appendDigest(line.AvailableBuffer(), line.Bytes()))
	line.WriteByte('\n')
	return nil
}

// isReadable reports whether a line is within the bounds that readers keep.
func isReadable(line []byte) bool {
	return len(line) <= maxFrameBytes-batchBytes && (bytes.Count(line, []byte(",")) < mostParts/2 || unmarshalRecord(line, new(record.Attempt)) == nil)
}

func appendDigest(to, body []byte) []byte {
	sum := sha256.Sum256(body)
	return append(hex.AppendEncode(append(to, digestKey...), sum[:]), digestEnding...)
}

func verifyLine(line []byte) error {
	body := max(len(line)-digestBytes, 0)
	var expected [digestBytes]byte
	if !bytes.Equal(line[body:], appendDigest(expected[:0], line[:body])) {
		return ErrDigest
	}
	return nil
}

// decodeAttempt returns the record along with ErrDigest, if that is all that is wrong.
func decodeAttempt(line []byte) (*record.Attempt, error) {
	attempt := new(record.Attempt)
	if err := unmarshalRecord(line, attempt); err != nil {
		return nil, err
	}
	return attempt, errors.Join(verifyLine(line), checkOutcome(attempt.Outcome))
}

// decodeResult reads only as far as the evidence, which is most of a line.
func decodeResult(line []byte) (*record.Result, error) {
	if err := verifyLine(line); err != nil {
		return nil, err
	}
	result := new(record.Result)
	// The key may also occur in metadata; the head is then no whole object.
	if end := bytes.Index(line, []byte(evidenceKey)); end < 0 || unmarshalRecord(append(line[:end:end], '}'), result) != nil {
		result = new(record.Result)
		if err := unmarshalRecord(line, result); err != nil {
			return nil, err
		}
	}
	return result, checkOutcome(result.Outcome)
}

// unmarshalRecord bounds the parts of a long line, since a few bytes of JSON can stand for a far larger struct.
func unmarshalRecord(line []byte, target any) error {
	// A part that wasmeval writes is never this short, so only a forgery runs out.
	const shortLine, freeParts, bytesPerPart = 1 << 20, 1 << 18, 8
	if len(line) <= shortLine {
		return wire.Unmarshal(line, target)
	}
	parts := 0
	bound := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ any) error {
		if kind, _ := decoder.StackIndex(decoder.StackDepth()); kind == '[' {
			if parts++; parts > min(freeParts+int(decoder.InputOffset())/bytesPerPart, mostParts) {
				return errors.New("the record has too many parts")
			}
		}
		return errors.ErrUnsupported
	})
	return json.Unmarshal(line, target, wire.Options, json.WithUnmarshalers(bound))
}

func checkOutcome(outcome record.Outcome) error {
	switch outcome {
	case record.Passed, record.Failed, record.Errored, record.Skipped:
		return nil
	}
	return fmt.Errorf("%.40q is not an outcome", outcome)
}

// keyReader finds a line's seq and outcome, which come near its start.
type keyReader struct {
	decoder jsontext.Decoder
}

func (r *keyReader) read(line []byte) (seq int, outcome record.Outcome, err error) {
	r.decoder.Reset(bytes.NewBuffer(line), wire.Options)
	if _, err := r.decoder.ReadToken(); err != nil {
		return 0, "", err
	}
	for seq = -1; seq < 0 || outcome == ""; {
		if r.decoder.PeekKind() != '"' {
			return 0, "", errors.New("the record has no seq or outcome")
		}
		key, err := r.decoder.ReadValue()
		if err != nil {
			return 0, "", err
		}
		switch string(key) {
		case `"seq"`:
			err = json.UnmarshalDecode(&r.decoder, &seq)
		case `"outcome"`:
			err = json.UnmarshalDecode(&r.decoder, &outcome)
		default:
			err = r.decoder.SkipValue()
		}
		if err != nil {
			return 0, "", err
		}
	}
	return seq, outcome, nil
}
