package protocol

import (
	"fmt"
	"slices"
	"strings"
	"time"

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

// compareCredentials fills in what a client may see of the credentials that the members have reported.
func (r *ClusterReport) compareCredentials(now time.Time) {
	byName := map[string][]credentials.Status{}
	for i, m := range r.Members {
		if m.MemberStats != nil { // of two incarnations, only one can answer
			byName[m.Name] = slices.Clone(m.TaggedCredentials)
			r.Members[i].Credentials = byName[m.Name]
		}
	}
	r.CredentialWarnings = credentials.Compare(byName, now)
}
