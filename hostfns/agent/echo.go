package agent

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// offline is an agent that runs in this process and costs nothing.
type offline func() Session

func (o offline) NewSession(SessionOptions) Session { return o() }
func (offline) Close() error                        { return nil }
func (offline) check(context.Context) error         { return nil }

// responder is a session that holds nothing.
type responder func(transcript.Input) (transcript.Turn, error)

func (r responder) Send(_ context.Context, input transcript.Input) (transcript.Turn, error) {
	return r(input)
}

func (responder) Close() {}

func openEcho(*setup) (backend, error) {
	return offline(func() Session { return responder(echo) }), nil
}

func echo(input transcript.Input) (transcript.Turn, error) {
	return reply(input, input.Text), nil
}

// reply is a turn of one message.
func reply(input transcript.Input, text string) transcript.Turn {
	turn := transcript.Turn{Status: transcript.Completed, Events: []transcript.Event{says(text)}}
	if input.Schema != nil {
		fillData(&turn)
	}
	return turn
}
