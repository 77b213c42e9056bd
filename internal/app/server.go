package app

import (
	"log/slog"
	"net/http"

	"schemagate/internal/config"
)

func newServer(handler http.Handler, settings *config.Live, logger *slog.Logger) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	timeouts := settings.Now().Timeouts
	server := &http.Server{
		Handler:           handler,
		Protocols:         &protocols,
		ReadHeaderTimeout: timeouts.ReadHeader,
		ReadTimeout:       timeouts.Read,
		WriteTimeout:      timeouts.Write,
		IdleTimeout:       timeouts.Idle,
		MaxHeaderBytes:    64 << 10,
		// These buffers are outside limits.in_flight_bytes, and by default a megabyte each.
		HTTP2: &http.HTTP2Config{
			MaxReadFrameSize:              16 << 10,
			MaxReceiveBufferPerConnection: 256 << 10,
			MaxReceiveBufferPerStream:     128 << 10,
			// A stream's deadline cannot end a write to a peer that has stopped reading its socket.
			WriteByteTimeout: timeouts.Write,
		},
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	limitConnections(server, settings)
	return server
}
