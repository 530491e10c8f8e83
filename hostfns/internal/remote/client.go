// Package remote posts JSON to one endpoint: it retries what is safe to retry,
// slows down when told to, and keeps keys out of its errors.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
	"github.com/wasmeval/wasmeval/hostfns/spend"
)

// MaxReplyBytes bounds what one reply may hold.
const MaxReplyBytes = 64 << 20

// HopelessAfter is how many turns may find an agent dead, with none answered, before the run stops.
const HopelessAfter = 32

const (
	connectTimeout   = 10 * time.Second
	mostIdleConns    = 4096
	mostPooledBuffer = 1 << 20
)

// Options describe an endpoint.
type Options struct {
	URL    *url.URL
	Header http.Header
	// Secrets are hidden in errors.
	Secrets secret.Set
	// Account pays for each try.
	Account *spend.Account
	Retries int
	// Stateful means that the server may act on a request, so one that may have
	// reached it is never sent again.
	Stateful bool
	// StallTimeout is the longest silence to bear. With 0, it adapts to the server.
	StallTimeout time.Duration
	// KeyHint and NotFoundHint say what to do about a refused key and a 404.
	KeyHint, NotFoundHint string
	// ProtocolHint, if set, describes the exchange to someone whose server does not follow it.
	ProtocolHint string
}

// Client is safe for concurrent use.
type Client struct {
	Options
	// transport is used without an http.Client, so no redirect is ever followed.
	transport *http.Transport
	throttle  throttle
	// slowest is the longest that a good reply has taken; 0 until there is one.
	slowest   atomic.Int64
	unreached atomic.Int64
}

// New does no I/O.
func New(options Options) *Client {
	idle := 90 * time.Second
	if options.Stateful {
		// Servers drop idle connections after as little as 2 s, and a request that
		// crosses the drop could not be sent again.
		idle = time.Second
	}
	if user := options.URL.User; user != nil && options.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		(&http.Request{Header: options.Header}).SetBasicAuth(user.Username(), password)
	}
	options.Header.Set("Content-Type", "application/json")
	if options.Header.Get("User-Agent") == "" {
		options.Header.Set("User-Agent", "wasmeval")
	}
	return &Client{Options: options, transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: mostIdleConns,
		IdleConnTimeout:     idle,
	}}
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Reply is the whole body of a successful response.
type Reply struct {
	// Body is valid only until the decoder returns.
	Body []byte
}

// IsStream reports whether the body is server-sent events rather than JSON.
func (r Reply) IsStream() bool {
	start := bytes.TrimLeft(r.Body, "\ufeff \t\r\n")
	for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
		if bytes.HasPrefix(start, []byte(field)) {
			return true
		}
	}
	return false
}

// Post sends body until decode accepts a reply or the retries run out. An error
// from decode counts as a garbled reply, unless it is a *Refusal. On success
// the caller must settle the reservation.
func (c *Client) Post(ctx context.Context, body []byte, size spend.Request, decode func(Reply) error) (spend.Reservation, error) {
	request := &pending{body: body, size: size, decode: decode}
	reservation, err := c.send(ctx, request)
	if request.failed == nil || err != nil {
		return reservation, err
	}
	// Retries end just short of the deadline, so that the error is the server's failure and not a bare timeout.
	retrying := ctx
	if deadline, set := ctx.Deadline(); set {
		var cancel context.CancelFunc
		retrying, cancel = context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/10, time.Second)))
		defer cancel()
	}
	for request.failed != nil {
		failed := request.failed
		unsafe := c.Stateful && !failed.untouched
		if !failed.transient || unsafe || request.tries > c.Retries {
			return spend.Reservation{}, c.explain(failed, request.tries, unsafe)
		}
		delay := cmp.Or(failed.wait, backoff(request.tries-1))
		if err = sleep(retrying, delay); err == nil {
			reservation, err = c.send(retrying, request)
		}
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			failed.message += fmt.Sprintf("; a retry in %s did not fit within the timeout", delay.Round(time.Millisecond))
			failed.hint = "allow more time with --timeout"
			return spend.Reservation{}, c.explain(failed, request.tries, false)
		} else if err != nil {
			return spend.Reservation{}, err
		}
	}
	return reservation, nil
}

// pending is a request and what its tries have met.
type pending struct {
	body   []byte
	size   spend.Request
	decode func(Reply) error

	tries, stalls, refusals int
	// failed is the latest try, or nil if it worked.
	failed *failure
}

// send makes one try, within the throttle and the run's limits on spending.
func (c *Client) send(ctx context.Context, request *pending) (spend.Reservation, error) {
	if err := c.throttle.enter(ctx, request.refusals); err != nil {
		return spend.Reservation{}, err
	}
	held := c.throttle.hold()
	reservation, err := c.Account.Reserve(ctx, request.size)
	if err != nil {
		c.throttle.leave(held, inconclusive)
		return spend.Reservation{}, err
	}
	failed := c.try(ctx, request.body, request.stalls, request.decode)
	c.throttle.leave(held, failed.outcome(request.refusals))
	request.tries, request.failed = request.tries+1, failed
	switch {
	case failed == nil:
		return reservation, nil
	case failed.stalled:
		request.stalls++
	case failed.limited:
		request.refusals++
	}
	if failed.billed {
		reservation.Lose()
	} else {
		reservation.Release()
	}
	return spend.Reservation{}, ctx.Err()
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (c *Client) try(ctx context.Context, body []byte, stalls int, decode func(Reply) error) *failure {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := c.watch(ctx, cancel, stalls)
	defer watch.stop()

	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	newBody := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request := http.Request{Method: http.MethodPost, URL: c.URL, Header: c.Header, Host: c.Header.Get("Host"), ContentLength: int64(len(body)), GetBody: newBody}
	request.Body, _ = newBody()
	response, err := c.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		if !connected.Load() {
			return c.unreachable(err)
		}
		return broken(ctx, err, false)
	}
	defer response.Body.Close()

	buffer := buffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Reset(); buffer.Cap() <= mostPooledBuffer {
			buffers.Put(buffer)
		}
	}()
	watch.body = response.Body
	_, err = buffer.ReadFrom(io.LimitReader(watch, MaxReplyBytes+1))
	switch {
	case response.StatusCode/100 != 2:
		return c.refused(response.StatusCode, response.Header, buffer.Bytes())
	case err != nil:
		return broken(ctx, err, true)
	case buffer.Len() > MaxReplyBytes:
		return &failure{message: "sent a reply of more than " + humanize.IBytes(MaxReplyBytes), billed: true}
	}
	if err := decode(Reply{Body: buffer.Bytes()}); err != nil {
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			return c.refusedInBody(refusal)
		}
		return &failure{
			message: fmt.Sprintf("sent a reply that cannot be used: %v; it began: %s", err, c.Secrets.Excerpt(buffer.String(), excerptBytes)),
			hint:    c.protocolHint(), transient: true, billed: true,
		}
	}
	if took := max(int64(time.Since(watch.start)), 1); took > c.slowest.Load() {
		c.slowest.Store(took)
	}
	return nil
}

func (c *Client) hasWorked() bool { return c.slowest.Load() > 0 }

// protocolHint is "" once the server has shown that it knows the protocol.
func (c *Client) protocolHint() string {
	if c.hasWorked() {
		return ""
	}
	return c.ProtocolHint
}

// Reach checks that something answers at the URL, without giving it a turn to act on.
func (c *Client) Reach(ctx context.Context) error {
	request := http.Request{Method: http.MethodOptions, URL: c.URL, Header: c.Header}
	response, err := c.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return c.explain(c.unreachable(err), 1, false)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return c.explain(c.refused(response.StatusCode, response.Header, nil), 1, false)
	}
	return nil
}

func (c *Client) explain(failed *failure, tries int, unsafe bool) error {
	message := secret.Mask(c.URL.String()) + " " + failed.message
	if tries > 1 {
		message += fmt.Sprintf(" (tried %d times)", tries)
	}
	err := fault.New(fault.Agent, "%s", c.Secrets.Text(message))
	err.Hint, err.Fatal = failed.hint, failed.fatal
	if failed.unreachable && !c.hasWorked() {
		err.Fatal = c.unreached.Add(1) >= HopelessAfter
	}
	switch {
	case err.Hint != "" || !failed.transient:
	case unsafe:
		err.Hint = "the turn was not sent again, as the agent may have acted on it; if that is harmless, set idempotent: true for this agent"
	default:
		err.Hint = fmt.Sprintf("allow more tries with --retries %d", 2*c.Retries+2)
	}
	return err
}

// sleep does not begin a wait that the deadline would cut short.
func sleep(ctx context.Context, delay time.Duration) error {
	if deadline, set := ctx.Deadline(); set && time.Until(deadline) < delay {
		return context.DeadlineExceeded
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
