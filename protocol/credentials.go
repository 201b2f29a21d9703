package protocol

import (
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/internal/credentials"
)

// Credentials describes the certificates and secrets that the server's node is using.
func (s *Server) Credentials() []credentials.Status { return s.cfg.Credentials.Statuses() }

func (r *report) credentialFields() {
	for _, status := range r.server.Credentials() {
		value := fmt.Sprintf("loaded=%d,reload_failed=%d", status.Loaded.Unix(), bit(status.Failure != ""))
		if status.Ends != nil {
			value += fmt.Sprintf(",expires=%d", status.Ends.NotAfter.Unix())
		}
		r.field("credential_"+strings.ReplaceAll(string(status.Flag), "-", "_"), value)
	}
}
