package command

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/redistest"
)

// redis88Names lists the commands and subcommands, in order.
func redis88Names() []string {
	names := slices.Clone(redis88Commands)
	for parent, subs := range redis88Subcommands {
		names = append(names, parent)
		for _, sub := range subs {
			names = append(names, parent+"|"+sub)
		}
	}
	slices.Sort(names)
	return names
}

func accepts(version versions.Version, rule string) bool {
	_, err := acl.ParseRules([]string{rule}, Vocabulary(version))
	return err == nil
}

func TestRulesMayNameWhatRedisLists(t *testing.T) {
	rdb := redistest.Start(t)
	listed, err := rdb.CommandList(t.Context(), nil).Result()
	if err != nil {
		t.Fatal(err)
	}
	listed = strings.Fields(strings.ToLower(strings.Join(listed, " "))) // those of vector sets are in upper case
	slices.Sort(listed)
	if diff := cmp.Diff(listed, redis88Names()); diff != "" {
		t.Errorf("-Redis +Tenure:\n%s", diff)
	}
	for _, name := range listed {
		for _, rule := range []string{"+" + name, "-" + name, "+" + name + "|nope", "-" + name + "|nope"} {
			want := rdb.ACLSetUser(t.Context(), "u", "reset", rule).Err() == nil
			want = want || rule == "+cluster|nope" // CLUSTER began without subcommands
			if got := accepts(LatestVersion(), rule); got != want {
				t.Errorf("accepting %s is %v, not %v", rule, got, want)
			}
		}
	}
}

// A replayed ACL SETUSER must succeed or fail as it first did.
func TestTheNamesOfRedisAreFrozen(t *testing.T) {
	const want = "68e7e23bfe762bd0fe4e426348a5b443d7c78c66192d161676a72a9c328c8581"
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(redis88Names(), " ")))); got != want {
		t.Errorf("the names have the digest %s, not %s: further names need a new feature", got, want)
	}
}

func TestRulesAboutMissingCommandsWaitForTheirVersion(t *testing.T) {
	since := versions.AnyCommandRules.Since()
	for _, rule := range []string{"-replicaof", "+module|load", "-cluster|reset", "+migrate|host", "+sort"} {
		if accepts(since-1, rule) || !accepts(since, rule) {
			t.Errorf("%s is not first accepted at version %d", rule, since)
		}
	}
	for name, spec := range table {
		if spec.Since < since && spec.HasSubcommands(false) && accepts(since-1, "+"+name+"|nope") {
			t.Errorf("version %d accepts an unknown subcommand of %s", since-1, name)
		}
	}
}

// A snapshot's rules are read with the vocabulary of its version, which may be later than theirs.
func TestRulesStayValid(t *testing.T) {
	names := redis88Names()
	for name := range table {
		names = append(names, name)
	}
	for _, name := range names {
		for _, rule := range []string{"-" + name, "+" + name + "|word"} {
			for version := versions.First; version < LatestVersion(); version++ {
				if accepts(version, rule) && !accepts(version+1, rule) {
					t.Errorf("%s is accepted at version %d, but not at the next", rule, version)
				}
			}
		}
	}
}

func TestLaterCommandsChangeNoRule(t *testing.T) {
	later := LatestVersion() + 1
	laterSubcommands := []*Spec{{Name: "x|word", Since: later}, {Name: "x|help"}}
	for _, spec := range []*Spec{
		{Name: "replicaof", Since: later},
		{Name: "migrate", Since: later, Subcommands: laterSubcommands},
		{Name: "module", Since: later},
		{Name: "cluster|slots", Since: later},
		{Name: "cluster", Subcommands: laterSubcommands},
	} {
		for version := versions.First; version <= later; version++ {
			known, hasSubcommands := Vocabulary(version)(spec.Name)
			knownThen, hasSubcommandsThen := describeName(spec.Name, spec, version)
			if known != knownThen || hasSubcommands != hasSubcommandsThen {
				t.Errorf("a new row for %s changes the rules of version %d", spec.Name, version)
			}
		}
	}
}
