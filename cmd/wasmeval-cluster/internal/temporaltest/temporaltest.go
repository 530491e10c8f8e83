// Package temporaltest starts a real Temporal server for tests.
package temporaltest

import (
	"log/slog"
	"net"
	"os"
	"os/exec"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/wasmeval/wasmeval/hostfns/testenv"
)

// Start returns the address of a new server on loopback, and a client for it.
func Start(t testing.TB) (address string, connected client.Client) {
	address = testenv.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	server := exec.Command(testenv.Need(t, "temporal"), "server", "start-dev", "--headless", "--ip", host, "--port", port)
	server.Env = append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
	testenv.Serve(t, server, address)
	testenv.Await(t, "Temporal's default namespace", func() bool {
		var err error
		if connected, err = client.Dial(client.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}); err != nil {
			return false
		}
		if _, err = connected.DescribeTaskQueue(t.Context(), "any", enums.TASK_QUEUE_TYPE_WORKFLOW); err != nil {
			connected.Close()
		}
		return err == nil
	})
	t.Cleanup(connected.Close)
	return address, connected
}

// CheckHistories fails the test if a workflow, from its first run to its last,
// came to where Temporal starts to warn, which is a fifth of its limits or less.
func CheckHistories(t testing.TB, connected client.Client, workflowID, runID string) (histories int) {
	const mostEvents, mostBytes, mostPayloadBytes = 10_240, 10 << 20, 256 << 10
	for ; runID != ""; histories++ {
		var events, bytes, largest int
		history := connected.GetWorkflowHistory(t.Context(), workflowID, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for history.HasNext() {
			event, err := history.Next()
			if err != nil {
				t.Fatal(err)
			}
			events, bytes, largest = events+1, bytes+event.Size(), max(largest, event.Size())
			runID = event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
		}
		t.Logf("a history has %d events and %d bytes; its largest event has %d", events, bytes, largest)
		if events == 0 || events >= mostEvents || bytes >= mostBytes || largest >= mostPayloadBytes {
			t.Fatal("that is outside Temporal's limits")
		}
	}
	return histories
}
