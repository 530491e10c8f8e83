// Package secret keeps keys out of what is shown and stored.
package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

const (
	shortestKey  = 6
	longestDummy = 11
)

// Set is the secrets to hide, longest first.
type Set []string

// With adds values, but not dummies such as "ollama" or "123456": hiding those
// would change honest answers, and so verdicts.
func (s Set) With(values ...string) Set {
	added := slices.Clone(s)
	for _, value := range values {
		plain := strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(value, "0123456789") == ""
		if len(value) >= shortestKey && (!plain || len(value) > longestDummy) {
			added = append(added, value, url.QueryEscape(value))
		}
	}
	slices.SortFunc(added, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(added)
}

// IsName reports whether a variable, header, parameter or flag of this name holds a secret.
func IsName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "password", "passwd", "auth", "authorization", "cookie", "signature", "sig"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// InEnviron returns the values of variables that are named like secrets.
func InEnviron(environ []string) []string {
	var values []string
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); IsName(name) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// InURL returns the credentials in a URL, in each form that a server might echo.
func InURL(address *url.URL) []string {
	var values []string
	if user := address.User; user != nil {
		password, _ := user.Password()
		values = append(values, cmp.Or(password, user.Username()), base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for name, given := range address.Query() {
		if IsName(name) || name == "code" {
			values = append(values, given...)
		}
	}
	return values
}

var (
	userInfo   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://)[^/\s]*@`) })
	queryValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([?&][^\s=&]+=)[^\s&'"]+`) })
	namedValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)((?:key|token|secret|password)=|--[\w-]*(?:key|token|secret|password)\s+|bearer\s+)("[^"]*"|'[^']*'|[^\s&'"]+)`)
	})
)

// InCommand returns what a command line gives as KEY=…, --token … and the like.
func InCommand(command string) []string {
	var values []string
	for _, match := range namedValue().FindAllStringSubmatch(command, -1) {
		values = append(values, strings.Trim(match[2], `"'`))
	}
	return values
}

// Mask hides the places where a URL or a command line may hold credentials.
func Mask(text string) string {
	if !strings.ContainsAny(text, "@= ") {
		return text
	}
	text = userInfo().ReplaceAllString(text, "$1")
	text = queryValue().ReplaceAllString(text, "${1}"+Mark)
	return namedValue().ReplaceAllString(text, "${1}"+Mark)
}

// Text hides the secrets in text.
func (s Set) Text(text string) string {
	for _, value := range s {
		text = strings.ReplaceAll(text, value, Mark)
	}
	return text
}

// JSON hides the secrets in a value's strings, however they are escaped.
func (s Set) JSON(value wire.Raw) wire.Raw {
	if len(value) == 0 || len(s) == 0 {
		return value
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), wire.Options)
	var hidden wire.Raw
	copied := 0
	for {
		kind := decoder.PeekKind()
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		if kind != '"' {
			continue
		}
		text := token.String()
		if clean := s.Text(text); clean != text {
			end := int(decoder.InputOffset())
			hidden = append(hidden, value[copied:openingQuote(value, end-1)]...)
			hidden = wire.AppendString(hidden, clean)
			copied = end
		}
	}
	if copied == 0 {
		return value
	}
	return append(hidden, value[copied:]...)
}

// openingQuote finds the start of the JSON string that ends at the given quote.
func openingQuote(value []byte, closing int) int {
	for start := closing - 1; ; start-- {
		if value[start] == '"' && (start == 0 || value[start-1] != '\\') {
			return start
		}
	}
}

// Turn hides the secrets in every part of a turn.
func (s Set) Turn(turn *transcript.Turn) {
	if len(s) == 0 {
		return
	}
	s.joinSplitSecrets(turn)
	turn.Data, turn.SessionID = s.JSON(turn.Data), s.Text(turn.SessionID)
	for i := range turn.Events {
		event := &turn.Events[i]
		s.each(&event.Text, &event.CallID, &event.Name, &event.Tool, &event.RemoteURL, &event.Reason, &event.Message)
		event.Input, event.Output = s.JSON(event.Input), s.JSON(event.Output)
		for j := range event.Files {
			file := &event.Files[j]
			s.each(&file.Filename, &file.MimeType)
			file.Data = []byte(s.Text(string(file.Data)))
		}
		if request := event.Request; request != nil {
			s.each(&request.ID, &request.Prompt, &request.Display, &request.Action)
			request.Input = s.JSON(request.Input)
			for j := range request.Options {
				s.each(&request.Options[j].ID, &request.Options[j].Label)
			}
		}
	}
}

// joinSplitSecrets moves the text of adjacent message chunks into the first of
// them if together they spell a secret.
func (s Set) joinSplitSecrets(turn *transcript.Turn) {
	for start, end := 0, 0; start < len(turn.Events); start = max(end, start+1) {
		for end = start; end < len(turn.Events) && turn.Events[end].Type == transcript.Message && turn.Events[end].Role == turn.Events[start].Role; {
			end++
		}
		if end-start < 2 {
			continue
		}
		var joined strings.Builder
		for _, chunk := range turn.Events[start:end] {
			joined.WriteString(chunk.Text)
		}
		if clean := s.Text(joined.String()); clean != joined.String() {
			for i := start; i < end; i++ {
				turn.Events[i].Text, clean = clean, ""
			}
		}
	}
}

func (s Set) each(texts ...*string) {
	for _, text := range texts {
		if *text != "" {
			*text = s.Text(*text)
		}
	}
}

// Excerpt is the start of some text, on one line and without secrets, for an error message.
func (s Set) Excerpt(text string, length int) string {
	text = s.Text(string(s.JSON(wire.Raw(text))))
	cut := len(text) > length
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), length)], "")), " ")
	if cut {
		text += "…"
	}
	return text
}
