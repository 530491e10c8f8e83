// Command wasmeval-cluster spreads runs over many machines, through Temporal.
package main

import (
	"os"

	"github.com/wasmeval/wasmeval/cmd/internal/cli"
	"github.com/wasmeval/wasmeval/cmd/wasmeval-cluster/internal/cluster"
)

func main() { os.Exit(cli.ClusterMain(cli.ThisProcess(), &cluster.Temporal{})) }
