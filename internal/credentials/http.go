package credentials

import (
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
)

// LogExpiredClients returns a hook for http.Server.ConnState, which logs the clients that were refused
// for the dates of their certificates. The server's own log has that error only as text.
func LogExpiredClients(log *slog.Logger) func(net.Conn, http.ConnState) {
	var expired ExpiryLog
	return func(conn net.Conn, state http.ConnState) {
		if secure, ok := conn.(*tls.Conn); ok && state == http.StateClosed {
			// The handshake is over, so this only returns its error.
			expired.Note(log, secure.Handshake(), "client", conn.RemoteAddr().String())
		}
	}
}
