package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	excerptBytes = 300
	firstBackoff = 250 * time.Millisecond
	mostBackoff  = 30 * time.Second
	mostWait     = 24 * time.Hour
)

// failure is one try that gave no usable reply.
type failure struct {
	message, hint string
	// transient means that another try might work; fatal, that no request will.
	transient, fatal bool
	// untouched means that the server surely did not act on the request.
	untouched   bool
	billed      bool
	stalled     bool
	unreachable bool
	// limited means a 429, and wait is the delay that the server asked for.
	limited bool
	wait    time.Duration
}

// outcome takes the number of 429s that the request met before. Nil is a success.
func (f *failure) outcome(refusals int) outcome {
	switch {
	case f == nil:
		return accepted
	case !f.limited:
		return inconclusive
	case refusals > 0:
		return limitedAgain
	}
	return limited
}

// Refusal is the error object of a model API, which some send with status 200
// or in the middle of a stream.
type Refusal struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    any    `json:"code"`
}

// UnmarshalJSON also reads an error that is a bare string.
func (r *Refusal) UnmarshalJSON(data []byte) error {
	type fields Refusal
	if wire.Raw(data).Kind() == '"' {
		return wire.Unmarshal(data, &r.Message)
	}
	return wire.Unmarshal(data, (*fields)(r))
}

func (r *Refusal) Error() string { return cmp.Or(r.Message, r.Type, "no reason given") }

func (r *Refusal) is(kind string) bool { return r.Type == kind || r.Code == kind }

func (r *Refusal) says(phrases ...string) bool {
	message := strings.ToLower(r.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

func (c *Client) unreachable(err error) *failure {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return &failure{message: "does not speak TLS", hint: "if it is a plain HTTP server, write http://", untouched: true, unreachable: true}
	}
	return &failure{
		message: "cannot be reached: " + err.Error(), hint: "check the address, and that the server is running",
		transient: !untrusted, untouched: true, unreachable: true,
	}
}

func broken(ctx context.Context, err error, replying bool) *failure {
	if stall, ok := errors.AsType[stallError](context.Cause(ctx)); ok {
		return &failure{message: stall.Error(), hint: "if it is just slow, set a longer stallTimeout in wasmeval.yaml", transient: true, billed: true, stalled: true}
	}
	return &failure{message: "broke off: " + err.Error(), transient: true, billed: replying || ctx.Err() != nil}
}

func (c *Client) refused(status int, header http.Header, body []byte) *failure {
	var reply struct {
		Error Refusal `json:"error"`
	}
	if wire.Unmarshal(body, &reply) != nil || reply.Error.Message == "" {
		reply.Error.Message = string(body)
	}
	failed := &failure{message: strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status)))}
	if reason := c.Secrets.Excerpt(reply.Error.Message, excerptBytes); reason != "" {
		failed.message += ": " + reason
	}
	// Several compatible servers answer a bad key or model with a plain 400.
	plain := status == http.StatusBadRequest && !c.hasWorked()
	switch refusal := &reply.Error; {
	case status == http.StatusPaymentRequired || refusal.is("insufficient_quota"):
		failed.fatal, failed.hint = true, "check the account's billing"
	case status == http.StatusUnauthorized || refusal.is("invalid_api_key") ||
		plain && refusal.says("api key not valid", "incorrect api key", "valid api key"):
		failed.fatal, failed.hint = true, c.KeyHint
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || refusal.is("model_not_found") ||
		plain && refusal.says("not a valid model", "invalid model", "unknown model", "model not exist", "model not found"):
		// Once a request has worked, these and 403 are about one request, not the setup.
		failed.fatal, failed.hint = !c.hasWorked(), c.NotFoundHint
	case status == http.StatusForbidden && !refusal.says("moderation", "flagged", "content policy"):
		failed.fatal, failed.hint = !c.hasWorked(), c.KeyHint
	case status/100 == 3:
		failed.message += ", pointing to " + secret.Mask(header.Get("Location"))
		failed.fatal, failed.hint = !c.hasWorked(), "redirects are not followed, so that keys stay where you sent them; give the final address"
	case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity:
		failed.hint = c.protocolHint()
	case status == http.StatusTooManyRequests:
		failed.transient, failed.untouched, failed.limited = true, true, true
		failed.wait = rateLimitDelay(header, time.Now())
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500 && status != http.StatusNotImplemented:
		failed.transient, failed.wait = true, retryAfter(header, time.Now())
		failed.untouched = status == http.StatusServiceUnavailable && header.Get("Retry-After") != ""
	}
	return failed
}

func (c *Client) refusedInBody(refusal *Refusal) *failure {
	return &failure{
		message:   "reported an error: " + c.Secrets.Excerpt(refusal.Error(), excerptBytes),
		transient: !refusal.is("invalid_request_error") && !refusal.is("invalid_prompt"),
		billed:    true,
	}
}

// retryAfter returns the delay that a server asks for, or 0 if it names none that makes sense.
func retryAfter(header http.Header, now time.Time) time.Duration {
	return cmp.Or(parseDelay(header.Get("Retry-After-Ms")+"ms", now), parseDelay(header.Get("Retry-After"), now))
}

// rateLimitDelay is retryAfter, or else how long it is until the rate limits that ran out are refilled.
func rateLimitDelay(header http.Header, now time.Time) time.Duration {
	if delay := retryAfter(header, now); delay > 0 {
		return delay
	}
	var longest time.Duration
	for name := range header {
		if lower := strings.ToLower(name); strings.Contains(lower, "ratelimit") && strings.Contains(lower, "reset") {
			if remaining := header.Get(strings.Replace(lower, "reset", "remaining", 1)); remaining == "" || remaining == "0" {
				longest = max(longest, parseDelay(header.Get(name), now))
			}
		}
	}
	return longest
}

// parseDelay reads seconds, a Unix time, a duration such as 6m0s, or a date.
func parseDelay(text string, now time.Time) time.Duration {
	var delay time.Duration
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		switch {
		case number > 1e12 && number < 1e13:
			delay = time.UnixMilli(int64(number)).Sub(now)
		case number > 1e9 && number < 1e10:
			delay = time.Unix(int64(number), 0).Sub(now)
		case number >= 0 && number <= 1e9:
			delay = max(time.Duration(number*float64(time.Second)), time.Millisecond)
		}
	} else if duration, err := time.ParseDuration(text); err == nil {
		delay = duration
	} else if date, err := http.ParseTime(text); err == nil {
		delay = date.Sub(now)
	} else if date, err := time.Parse(time.RFC3339, text); err == nil {
		delay = date.Sub(now)
	}
	return min(max(delay, 0), mostWait)
}

func backoff(retries int) time.Duration {
	delay := min(firstBackoff<<min(retries, 16), mostBackoff)
	return delay/2 + rand.N(delay/2)
}
