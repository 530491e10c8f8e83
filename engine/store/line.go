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
	if err := wire.Unmarshal(line, attempt); err != nil {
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
	if end := bytes.Index(line, []byte(evidenceKey)); end < 0 || wire.Unmarshal(append(line[:end:end], '}'), result) != nil {
		result = new(record.Result)
		if err := wire.Unmarshal(line, result); err != nil {
			return nil, err
		}
	}
	return result, checkOutcome(result.Outcome)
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
