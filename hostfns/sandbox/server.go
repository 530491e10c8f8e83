package sandbox

import (
	"io"
	"log"
	"net/http"
)

// maxConnections bounds what a sandbox can make the host hold open.
const maxConnections = 32

func newServer(handler http.Handler) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true) // A container's relay speaks it.
	return &http.Server{
		Handler:        handler,
		Protocols:      &protocols,
		HTTP2:          &http.HTTP2Config{MaxConcurrentStreams: maxConnections},
		MaxHeaderBytes: 64 << 10,
		// What a sandbox sends must not reach the operator's terminal.
		ErrorLog: log.New(io.Discard, "", 0),
	}
}
