package acl_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
)

// set gives rules to the user ada of a new cluster.
func set(rules ...string) (*acl.User, error) {
	parsed, err := acl.ParseRules(rules, command.Vocabulary(command.LatestVersion()))
	if err != nil {
		return nil, err
	}
	users, err := acl.NewUsers().Set("ada", parsed)
	if err != nil {
		return nil, err
	}
	return users.Named("ada"), nil
}

func TestWhatRulesAllow(t *testing.T) {
	for _, row := range []struct{ rules, allowed, denied string }{
		{"", "AUTH pw, QUIT", "PING, GET k"},
		{"~session:* &__keyevent@0__:expired +@all -@dangerous", // the example of docs/security.md
			"SET session:1 v, SUBSCRIBE __keyevent@0__:expired, SCAN 0", "GET k, SUBSCRIBE other, FLUSHALL, KEYS *, ACL LIST"},
		{"+@all ~a", "KEYS *, SCAN 0, FLUSHALL, CLIENT TRACKING ON BCAST", "MGET a b, EVAL s 1 b, BACKUP OPEN"},
		{"~* +@read -get", "STRLEN k", "GET k, SET k v"},
		{"~* -get +@read", "GET k", "SET k v"},
		{"+client -client|kill +select|1", "CLIENT ID, SELECT 1", "CLIENT KILL ID 1, SELECT 2"},
		{"+@all -replicaof -config|rewrite -cluster|reset", "CONFIG GET *, CLUSTER INFO", "CLUSTER RESET"},
		{"+cluster|slots +acl|save", "CLUSTER SLOTS", "CLUSTER RESET, ACL LIST"},
		{"+@all %R~r %W~w", "GET r, SET w v, EXISTS r w, COPY r w", "SET r v, GET w, SET w v GET, COPY w r, LPOP w"},
		{"+@all &news.*", "PUBLISH news.a m, SSUBSCRIBE news.a, PSUBSCRIBE news.*", "PUBLISH other m, PSUBSCRIBE news.a*"},
		{"+mget ~a (+mget +set ~b)", "MGET a, MGET b, SET b v", "MGET a b, SET a v"},
		{"+@all ~* &* (+get ~b) resetkeys resetchannels clearselectors", "PING", "GET b, PUBLISH c m"},
		{"+@all ~* reset", "QUIT", "PING"},

		// What docs/security.md says that the tools need.
		{"+info", "INFO raft", "MEMBER LIST"},
		{"+member|list", "MEMBER LIST", "MEMBER REMOVE n1, MEMBER LEAD"},
		{"+member", "MEMBER REMOVE n1, MEMBER LEAD", "INFO"},
		{"%R~* +backup", "BACKUP OPEN, BACKUP READ", "BACKUP LOAD id 0 x, BACKUP COMMIT id, BACKUP ABORT id"},
		{"~* +backup", "BACKUP LOAD id 0 x, BACKUP COMMIT id FORCE, BACKUP ABORT id", "CONFIG GET *"},
	} {
		u, err := set(strings.Fields(row.rules)...)
		if err != nil {
			t.Fatalf("%s: %v", row.rules, err)
		}
		again, err := set(u.Rules()...) // as from a snapshot
		if err != nil {
			t.Fatalf("%s: %v", u.Rules(), err)
		}
		for want, lines := range map[bool]string{true: row.allowed, false: row.denied} {
			for line := range strings.SplitSeq(lines, ",") {
				call, err := command.ParseFor(strings.Fields(line), false)
				if err != nil {
					t.Fatal(err)
				}
				if (call.Denial(u) == nil) != want || (call.Denial(again) == nil) != want {
					t.Errorf("with %s, allowing %s is not %v", row.rules, line, want)
				}
			}
		}
	}
}

func TestWhomPasswordsAdmit(t *testing.T) {
	for rules, want := range map[string]bool{
		"on >pw": true, "on >other >pw": true, "on nopass": true, "on #" + acl.HashOf("pw").String(): true,
		">pw": false, "on": false, "on >pw off": false, "on >pw <pw": false, "on >pw resetpass": false, "on nopass >other": false,
	} {
		if u, err := set(strings.Fields(rules)...); err != nil || u.Admits(acl.HashOf("pw")) != want {
			t.Errorf("%s: got %+v, %v", rules, u, err)
		}
	}
}

func TestWhichRulesAreRefused(t *testing.T) {
	long := strings.Repeat("x", 1023)
	patterns := func(n int) (rules []string) {
		for i := range n {
			rules = append(rules, fmt.Sprint("~", i))
		}
		return rules
	}
	for _, row := range []struct {
		rules []string
		want  string // in the error, or "" for none
	}{
		{[]string{"~" + long, ">" + long + long, "(~" + long + " &" + long + ")"}, ""},
		{[]string{"~x" + long}, "at most 1024 bytes"},
		{[]string{"(~x" + long + ")"}, "at most 1024 bytes"},
		{patterns(999), ""}, // and -@all
		{append(patterns(999), ">pw"), "at most 1000 rules"},
		{[]string{"-replicaof", "+ACL|SAVE", "-module|load", "-vadd", "+migrate|host"}, ""},
		{[]string{"+nope"}, "Unknown command"},
		{[]string{"+module|nope"}, "Unknown command"},
		{[]string{"-migrate|host"}, "Unknown command"},
		{[]string{"+module|load|path"}, "first-arg of a subcommand"},
		{[]string{"<unknown", "malformed"}, "'malformed': Syntax error"},
	} {
		if _, err := set(row.rules...); (err == nil) != (row.want == "") || !strings.Contains(fmt.Sprint(err), row.want) {
			t.Errorf("%.60s: got %v, want %q", strings.Join(row.rules, " "), err, row.want)
		}
	}
	if u, err := set("sanitize-payload", "skip-sanitize-payload"); err != nil || !slices.Equal(u.Rules(), []string{"off", "resetchannels", "-@all"}) {
		t.Errorf("the rules about payloads give %+v, %v", u, err)
	}
	for name, fits := range map[string]bool{"x" + long: true, "xx" + long: false, "a b": false} {
		if _, err := acl.NewUsers().Set(name, nil); (err == nil) != fits {
			t.Errorf("a name of %d bytes: %v", len(name), err)
		}
	}
}
