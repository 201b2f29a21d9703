package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/internal/credentials"
)

// certificateNotice is how long before its end a certificate needs attention, unless its life is short.
const certificateNotice = 14 * 24 * time.Hour

func (c *concerns) aboutCredentials(warnings []credentials.Warning) {
	counts := map[credentials.Flag]int{}
	for _, w := range warnings {
		severity, advice := Warning, "Write the new certificate and key over the old files. The node loads them without a restart."
		if w.Urgent {
			severity = Critical
		}
		if w.Unsettled {
			advice = "Mend the files, or finish the rotation, before you change anything else. `tenure credentials` shows what each member has."
		}
		counts[w.Flag]++
		c.add(severity, fmt.Sprintf("credential:%s:%d", w.Flag, counts[w.Flag]), w.Text, advice)
	}
}

// ownCredentialWarnings is for a user who may run INFO but not MEMBER LIST. INFO does not say when a
// certificate's life began, so this counts it from when the node loaded it.
func ownCredentialWarnings(fields info) (warnings []credentials.Warning) {
	node, now := fields["raft_node_id"], time.UnixMicro(fields.number("server_time_usec"))
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		suffix, isCredential := strings.CutPrefix(name, "credential_")
		if !isCredential {
			continue
		}
		flag, items := credentials.Flag(strings.ReplaceAll(suffix, "_", "-")), fields.items(name)
		loaded, end := time.Unix(items.number("loaded"), 0), time.Unix(items.number("expires"), 0)
		left := end.Sub(now)
		if items["expires"] != "" && (left < 0 || left < min(certificateNotice, end.Sub(loaded)/4)) {
			text := fmt.Sprintf("Renew %s on %s: its end date is %s.", flag.Name(), node, end.UTC().Format(time.RFC3339))
			warnings = append(warnings, credentials.Warning{Flag: flag, Text: text, Urgent: left < 0})
		}
		if items.number("reload_failed") == 1 {
			text := fmt.Sprintf("%s keeps its old %s, as the new one is bad. Its log says why.", node, flag.Name())
			warnings = append(warnings, credentials.Warning{Flag: flag, Text: text, Unsettled: true})
		}
	}
	return warnings
}
