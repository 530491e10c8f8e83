package coding

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/internal/sse"
	"github.com/wasmeval/wasmeval/hostfns/spend"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

const (
	// maxRequestBytes is what the providers take.
	maxRequestBytes = 32 << 20
	// maxInFlight bounds the host's memory; further requests wait.
	maxInFlight = 4
)

// broker serves a model API to a sandbox for one turn. It holds the key, and
// trusts nothing that it is sent.
type broker struct {
	agent *codingAgent
	// token keeps out other programs on a shared loopback. It is worth nothing after the turn.
	token string
	// open ends with the turn, and abort ends the turn.
	open  context.Context
	shut  context.CancelFunc
	abort context.CancelCauseFunc
	slots chan struct{}

	mu sync.Mutex
	// client is the latest one, kept for its connections while the headers stay the same.
	client  *remote.Client
	variant string
	outcome outcome
}

// outcome is what a broker saw of a turn.
type outcome struct {
	// usage is nil if the model never answered.
	usage *transcript.Usage
	// err is why the latest request got no answer.
	err error
}

func newBroker(ctx context.Context, served *codingAgent, abort context.CancelCauseFunc) *broker {
	b := &broker{agent: served, token: "broker-" + rand.Text(), abort: abort, slots: make(chan struct{}, maxInFlight)}
	b.open, b.shut = context.WithCancel(ctx)
	return b
}

// close waits until every request has been paid for. The server must be closing
// too, or a client that neither sends nor reads would hold it up.
func (b *broker) close() outcome {
	b.shut()
	for range maxInFlight {
		b.slots <- struct{}{}
	}
	if b.client != nil {
		b.client.Close()
	}
	return b.outcome
}

func (b *broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	presented := r.Header.Get("X-Api-Key")
	if bearer, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found {
		presented = bearer
	}
	switch {
	case subtle.ConstantTimeCompare([]byte(presented), []byte(b.token)) != 1:
		refuse(w, http.StatusUnauthorized, "this is not the turn's token")
		return
	case r.Method != http.MethodPost || r.URL.Path != b.agent.api.route:
		refuse(w, http.StatusNotFound, "only POST "+b.agent.api.route+" is served")
		return
	}
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
	case <-b.open.Done():
		refuse(w, http.StatusGone, "the turn has ended")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	var reply remote.Reply
	if err == nil {
		reply, err = b.forward(r.Header, body)
	}
	b.mu.Lock()
	if b.open.Err() == nil {
		b.outcome.err = err
	}
	b.mu.Unlock()
	if err != nil {
		// The host has retried already, and no client retries a 400.
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	if w.Header().Set("Content-Type", "application/json"); reply.IsStream() {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = w.Write(reply.Body) // The client may have gone.
}

// forward goes on if the client hangs up, so that hanging up cannot hide what was spent.
func (b *broker) forward(header http.Header, body []byte) (reply remote.Reply, err error) {
	body, size, err := b.agent.api.confine(body, b.agent.config.Model, b.agent.network)
	if err != nil {
		return reply, fault.New(fault.Agent, "the broker refused a request: %w", err)
	}
	var usage *transcript.Usage
	reservation, err := b.clientFor(header).Post(b.open, body, size, func(whole remote.Reply) (err error) {
		usage, err = b.agent.api.inspect(whole)
		reply.Body = []byte(b.agent.secrets.Text(string(whole.Body)))
		return err
	})
	if err == nil {
		b.agent.answered.Store(true)
		if usage == nil {
			usage = spend.Estimate(size.InputBytes, int64(len(reply.Body)))
		}
		err = reservation.Settle(usage)
		b.mu.Lock()
		b.outcome.usage = b.outcome.usage.Plus(usage)
		b.mu.Unlock()
	}
	if coded, isCoded := errors.AsType[*fault.Error](err); isCoded {
		// Once the model has answered, one odd request must not stop other attempts.
		if coded.Code == fault.Agent && b.agent.answered.Load() {
			coded.Fatal = false
		}
		if coded.Fatal || coded.Code == fault.Budget {
			b.abort(err)
		}
	}
	return reply, err
}

func (b *broker) clientFor(sent http.Header) *remote.Client {
	a := b.agent
	var variant strings.Builder
	_ = a.api.header("", sent).Write(&variant)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client != nil && b.variant == variant.String() {
		return b.client
	}
	if b.client != nil {
		b.client.Close()
	}
	b.variant, b.client = variant.String(), remote.New(remote.Options{
		URL: a.url, Header: a.api.header(a.key, sent),
		Secrets: a.secrets, Account: a.account, Retries: a.retries, StallTimeout: a.stallTimeout,
		KeyHint: "check the key in " + a.keyEnv, NotFoundHint: "check the base URL, and name a model with --model",
	})
	return b.client
}

// inspect finds the usage of a reply, and fails for one that is cut short or reports an error.
func (api modelAPI) inspect(reply remote.Reply) (*transcript.Usage, error) {
	documents, whole := slices.Values([][]byte{reply.Body}), true
	if reply.IsStream() {
		documents, whole = sse.Data(reply.Body), false
	} else if !wire.Raw(reply.Body).IsValid() {
		return nil, errors.New("it is not JSON")
	}
	var tally spend.Tally
	for document := range documents {
		var event struct {
			Type  string          `json:"type"`
			Error *remote.Refusal `json:"error"`
		}
		if wire.Unmarshal(document, &event) == nil && event.Error != nil {
			return nil, event.Error
		}
		whole = whole || slices.Contains(api.lastEvents, event.Type)
		tally.Add(document)
	}
	if !whole {
		return nil, errors.New("the stream ends early")
	}
	return tally.Usage(), nil
}

// refuse writes an error in the shape that both APIs have.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(wire.Encode(map[string]any{"type": "error", "error": map[string]string{"type": "invalid_request_error", "message": message}}))
}
