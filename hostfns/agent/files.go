package agent

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

type fileKind int

const (
	otherFile fileKind = iota
	imageFile
	pdfFile
	textFile
)

func classify(file transcript.File) fileKind {
	switch {
	case strings.HasPrefix(file.MimeType, "image/") && file.MimeType != "image/svg+xml":
		return imageFile
	case bytes.HasPrefix(file.Data, []byte("%PDF-")):
		return pdfFile
	case utf8.Valid(file.Data) && !bytes.Contains(file.Data, []byte{0}):
		return textFile
	}
	return otherFile
}

// partWriters say how one API writes the parts of a user's message.
type partWriters struct {
	text       func(string) object
	image, pdf func(transcript.File) object
}

// message is a message in any of the model APIs.
type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

func (w partWriters) message(input transcript.Input) (any, error) {
	if len(input.Files) == 0 {
		return &message{transcript.User, input.Text}, nil
	}
	var parts []object
	for _, file := range input.Files {
		file.Filename = cmp.Or(file.Filename, "attachment")
		switch classify(file) {
		case imageFile:
			parts = append(parts, w.image(file))
		case pdfFile:
			file.MimeType = "application/pdf"
			parts = append(parts, w.pdf(file))
		case textFile:
			parts = append(parts, w.text("File "+file.Filename+":\n"+string(file.Data)))
		default:
			return nil, fault.New(fault.Agent, "cannot send %s (%s) to a model", file.Filename, file.MimeType).
				WithHint("model APIs take images, PDFs and UTF-8 text")
		}
	}
	if input.Text != "" {
		parts = append(parts, w.text(input.Text))
	}
	return &message{transcript.User, parts}, nil
}
