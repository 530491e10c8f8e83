package hostfns

import (
	"bytes"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/limits"
)

type logRequest struct {
	Text string `json:"text"`
}

// guestLog is what a guest has written, up to the limit.
type guestLog struct {
	text []byte
	// announced is how much of text has gone to Config.OnLog.
	announced int
	// notice says why the log is cut short.
	notice string
}

func (l *guestLog) String() string { return strings.ToValidUTF8(string(l.text), "\uFFFD") + l.notice }

func (e *endpoint) serveLog(request []byte) ([]byte, error) {
	var r logRequest
	if err := e.decode(request, &r); err != nil {
		return nil, err
	}
	e.Print([]byte(r.Text + "\n"))
	return emptyReply, nil
}

// Print adds the guest's standard output or standard error to the log.
func (e *endpoint) Print(text []byte) {
	log := &e.log
	if room := int(e.config.Limits.Get(limits.LogBytes)) - len(log.text); len(text) > room {
		if text = text[:room]; log.notice == "" {
			exceeded := e.config.Limits.Exceeded(limits.LogBytes)
			log.notice = "\n[" + strings.TrimSuffix("the rest is dropped: "+exceeded.Message+"; "+exceeded.Hint, "; ") + "]\n"
		}
	}
	log.text = append(log.text, text...)
	if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
		e.announceLog(len(log.text) - len(text) + end + 1)
	}
}

func (e *endpoint) announceLog(end int) {
	if e.config.OnLog == nil {
		return
	}
	for line := range bytes.Lines(e.log.text[e.log.announced:end]) {
		e.config.OnLog(strings.ToValidUTF8(strings.TrimSuffix(string(line), "\n"), "\uFFFD"))
	}
	e.log.announced = end
}
