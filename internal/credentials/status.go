package credentials

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxListed is how many authorities a Status names.
const maxListed = 4

// A Status describes one credential that a node is using. It travels between members, so a field never
// changes its name or its meaning.
type Status struct {
	Flag Flag `json:"flag"`
	// Holds names the certificate, the authorities, or the secrets. See [Watcher.ForMembers] for the last.
	Holds  []string  `json:"holds"`
	Loaded time.Time `json:"loaded"`
	// Ends is the certificate whose end is the end of the credential. It is nil for a secret.
	Ends *Certificate `json:"ends,omitempty"`
	// Pending is set while the file holds something else. Failure says why, once that has been found to be bad.
	Pending bool   `json:"pending,omitempty"`
	Failure string `json:"failure,omitempty"`

	tags []func() string // one for each secret
}

func chainStatus(flag Flag, chain []*x509.Certificate) Status {
	return Status{Flag: flag, Holds: []string{describe(chain[0]).String()}, Ends: new(earliest(chain))}
}

func authoritiesStatus(flag Flag, authorities []*x509.Certificate, ends Certificate) Status {
	var names []string
	for _, cert := range authorities {
		names = append(names, describe(cert).String())
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > maxListed {
		rest := sha256.Sum256([]byte(strings.Join(names[maxListed:], "")))
		names = append(names[:maxListed], fmt.Sprintf("%d more (%X)", len(names)-maxListed, rest[:4]))
	}
	return Status{Flag: flag, Holds: names, Ends: &ends}
}

// summary is for the log.
func (s Status) summary() string {
	switch {
	case s.Ends != nil:
		return strings.Join(s.Holds, ", ") + ", until " + s.Ends.NotAfter.UTC().Format(time.RFC3339)
	case s.Flag == Password:
		return "a password"
	case len(s.tags) == 1:
		return "one secret"
	}
	return "two secrets"
}

// Name returns the flag as an operator knows it. A password or secret may have come without a file.
func (f Flag) Name() string { return "--" + strings.TrimSuffix(string(f), "-file") }

// A Warning is a sentence about what needs an operator's attention.
type Warning struct {
	Flag Flag   `json:"flag"`
	Text string `json:"text"`
	// Urgent is set if connections may be failing now.
	Urgent bool `json:"urgent,omitempty"`
	// Unsettled is set if a change has not taken effect on every member, so that no further one should follow.
	Unsettled bool `json:"unsettled,omitempty"`
}

func (s Status) dateWarning(now time.Time) (w Warning, ok bool) {
	if s.Ends == nil || s.Ends.validAt(now) && !s.Ends.endsSoon(now) {
		return w, false
	}
	return Warning{Flag: s.Flag, Text: s.Ends.dates(now), Urgent: !s.Ends.validAt(now)}, true
}

// Compare takes the result of [Watcher.ForMembers] on each member, by its name. It replaces the tags in
// them with letters, which say only which secrets are the same, and returns what needs attention.
func Compare(members map[string][]Status, now time.Time) (warnings []Warning) {
	tags := map[Flag][]string{}
	holders := map[Flag]map[string][]string{} // the names of the members, by what they hold
	for _, name := range slices.Sorted(maps.Keys(members)) {
		for i := range members[name] {
			s := &members[name][i]
			if s.Ends == nil {
				s.Holds, tags[s.Flag] = letters(s.Holds, tags[s.Flag])
			}
			if holders[s.Flag] == nil {
				holders[s.Flag] = map[string][]string{}
			}
			held := strings.Join(s.Holds, " and ")
			holders[s.Flag][held] = append(holders[s.Flag][held], name)
			warnings = append(warnings, s.warnings(name, now)...)
		}
	}
	for _, flag := range []Flag{Password, ClusterSecret, ClientsCA, PeerCA} {
		var groups []string
		for held, names := range holders[flag] {
			groups = append(groups, held+" on "+strings.Join(names, ", "))
		}
		if len(groups) > 1 {
			slices.Sort(groups)
			text := fmt.Sprintf("The members differ in %s: %s.", flag.Name(), strings.Join(groups, "; "))
			warnings = append(warnings, Warning{Flag: flag, Text: text, Unsettled: true})
		}
	}
	return warnings
}

// letters returns a letter for each tag, by its place among the known ones, to which it adds.
func letters(tags, known []string) (named, nowKnown []string) {
	for _, tag := range tags {
		if !slices.Contains(known, tag) {
			known = append(known, tag)
		}
		place := slices.Index(known, tag)
		named = append(named, strings.Repeat(string(rune('A'+place%26)), 1+place/26))
	}
	slices.Sort(named)
	return named, known
}

func (s Status) warnings(member string, now time.Time) (warnings []Warning) {
	if w, ok := s.dateWarning(now); ok {
		w.Text = fmt.Sprintf("Renew %s on %s: %s.", s.Flag.Name(), member, w.Text)
		warnings = append(warnings, w)
	}
	if s.Failure != "" {
		text := fmt.Sprintf("%s keeps its old %s, as the new one is bad: %s.", member, s.Flag.Name(), s.Failure)
		warnings = append(warnings, Warning{Flag: s.Flag, Text: text, Unsettled: true})
	}
	return warnings
}
