package hostfns

import (
	"context"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/record"
	"github.com/wasmeval/wasmeval/hostfns/sandbox"
)

type sandboxState struct{}

func noSandbox() error { return fault.New(fault.Sandbox, "this build has no sandbox") }

func (a *Attempt) serveSandbox([]byte) ([]byte, error) { return nil, noSandbox() }

func (a *Attempt) beforeFirstSend() error { return nil }

func (a *Attempt) agentSandbox(context.Context) (sandbox.Sandbox, error) { return nil, noSandbox() }

func (a *Attempt) sandboxFile(string) (string, bool, error) { return "", false, noSandbox() }

func (a *Attempt) sandboxChanges() ([]record.Change, error) { return nil, noSandbox() }

func (a *Attempt) closeSandbox() {}
