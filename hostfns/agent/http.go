package agent

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// server is an operator's own agent at a URL.
type server struct{ client *remote.Client }

func (s *setup) openServer(protocolHint string) (server, error) {
	address, err := parseURL(s.argument)
	if err != nil {
		return server{}, err
	}
	var key string
	if s.APIKeyEnv != "" {
		if key, err = readKey(s.env, s.APIKeyEnv, true); err != nil {
			return server{}, err
		}
	}
	client, err := s.connect(remote.Options{
		URL: address, Header: bearer(key), Stateful: true,
		KeyHint:      "give the agent its key with apiKeyEnv or headers in wasmeval.yaml",
		NotFoundHint: "check that the agent takes POST requests at this path",
		ProtocolHint: protocolHint,
	}, key)
	return server{client}, err
}

func (s server) Close() error {
	s.client.Close()
	return nil
}

func (s server) check(ctx context.Context) error { return s.client.Reach(ctx) }

// httpAgent takes a turnRequest and answers with a turn.
type httpAgent struct {
	server
	template turnRequest
}

func openHTTP(s *setup) (backend, error) {
	template, err := s.requestTemplate()
	if err != nil {
		return nil, err
	}
	opened, err := s.openServer(turnHint)
	return &httpAgent{opened, template}, err
}

func (a *httpAgent) NewSession(options SessionOptions) Session { return &httpSession{a, options.ID} }

type httpSession struct {
	agent *httpAgent
	id    string
}

func (*httpSession) Close() {}

func (s *httpSession) Send(ctx context.Context, input transcript.Input) (turn transcript.Turn, err error) {
	request := s.agent.template
	request.SessionID, request.Input = s.id, input
	body, err := wire.Marshal(&request)
	if err != nil {
		return turn, fault.New(fault.Guest, "cannot encode the turn: %w", err)
	}
	reservation, err := s.agent.client.Post(ctx, body, ownRequest(input), func(reply remote.Reply) (err error) {
		turn, err = decodeTurn(reply.Body)
		return err
	})
	if err != nil {
		return turn, err
	}
	return turn, reservation.Settle(turn.Usage)
}
