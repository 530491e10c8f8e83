// Command wasmeval runs evals of LLM agents as WebAssembly.
package main

import (
	"os"

	"github.com/wasmeval/wasmeval/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(cli.ThisProcess())) }
