package protocol

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/redistest"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

var ruleSamples = strings.Fields(`on off nopass resetpass reset clearselectors >a >b #x allkeys resetkeys ~* ~1 ~2* %R~1 %W~1 %R~2
	%W~2 %RW~? allchannels resetchannels &1 &? &* +@all -@all allcommands nocommands +@read -@write +@write -@dangerous +@fast
	-@slow +@hash -@keyspace +@pubsub +@nope +get -get +SET -del +config +config|get -config|set -client +client|id +config|nope
	+select|1 -select|1 +get| +nope (~1,+@all) (%R~2,+@read,&2) (on) () bare`)

// isOwn reports whether Redis lacks a command, or has it only as a sentinel.
func isOwn(spec *command.Spec) bool {
	return spec.Is(command.TenureOnly) || spec.Group == command.GroupSentinel
}

// sampleCalls returns calls of every command. Their keys are "1" and "2", which also serve as counts.
func sampleCalls() (calls [][]string) {
	for _, spec := range catalog.Rows() {
		if isOwn(spec) || len(spec.Subcommands) > 0 || spec.Is(command.OnShards) {
			continue
		}
		if replicaCommands[spec.Name] != nil { // which need no right to any key in Redis
			continue
		}
		args := strings.Split(spec.Name, "|")
		for _, filler := range [][]string{{"1", "2", "1", "2", "1", "2", "1"}, {"2", "1", "1", "1", "1", "1", "1"}} {
			count := spec.Arity
			if count < 0 {
				count = 1 - count
			}
			call := slices.Concat(args, filler, filler)[:count]
			if keys, ok := spec.Keys.In(call); ok && (len(keys) > 0 || spec.Keys == command.Keys{}) {
				calls = append(calls, call)
			}
		}
	}
	return append(calls, []string{"SET", "1", "v", "GET"}, []string{"PSUBSCRIBE", "?"},
		strings.Fields("XREAD COUNT 1 STREAMS 1 2 0 0"), strings.Fields("XREADGROUP GROUP 1 1 STREAMS 2 >"))
}

func TestUsersAreAsInRedis(t *testing.T) {
	theirs, ours := redistest.Start(t), redis.NewClient(&redis.Options{Addr: start(t, Config{}, newFakeNode()).addr, Protocol: 2})
	defer ours.Close()
	ignored := regexp.MustCompile(` sanitize-payload`)
	compare := func(calls ...[]string) {
		t.Helper()
		var answers [2][]redis.Cmder
		for i, rdb := range []*redis.Client{theirs, ours} {
			pipe := rdb.Pipeline()
			for _, call := range calls {
				args := make([]any, len(call))
				for j, arg := range call {
					args[j] = arg
				}
				pipe.Do(t.Context(), args...)
			}
			answers[i], _ = pipe.Exec(t.Context()) // each command has its own error
		}
		for i := range calls {
			if want, got := ignored.ReplaceAllString(answers[0][i].String(), ""), answers[1][i].String(); got != want {
				t.Fatalf("as %v:\n got %s\nwant %s", theirs.ACLList(t.Context()).Val(), got, want)
			}
		}
	}
	var dryRuns [][]string
	for _, call := range sampleCalls() {
		dryRuns = append(dryRuns, append([]string{"ACL", "DRYRUN", "u"}, call...))
	}
	// These tell every command's access to its keys.
	for _, keys := range []string{"%R~*", "%W~*", "%R~1 %W~2", "%W~1 %R~2", "~1 %W~2", "~2 %R~1"} {
		compare(slices.Concat([][]string{strings.Fields("ACL SETUSER u reset +@all " + keys)}, dryRuns)...)
	}
	compare(strings.Fields("ACL SETUSER u reset %X~1")) // after "~*", Redis would find another fault first
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 1500 {
		change := []string{"ACL", "SETUSER", "u"}
		for range 1 + random.IntN(3) {
			change = append(change, strings.ReplaceAll(ruleSamples[random.IntN(len(ruleSamples))], ",", " "))
		}
		// Redis finds errors in the order of the rules, and Tenure those of syntax first.
		if err := theirs.ACLSetUser(t.Context(), fmt.Sprint("probe", round), change[3:]...).Err(); err != nil {
			change = change[:4]
		}
		theirs.ACLDelUser(t.Context(), fmt.Sprint("probe", round))
		if compare(change, []string{"ACL", "LIST"}, []string{"ACL", "GETUSER", "u"}); round%30 == 0 {
			compare(dryRuns...)
		}
	}
}
