package protocol

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

func TestKeySpecsAreRedis(t *testing.T) {
	path, server := startRedis(t), start(t, Config{}, newFakeNode())
	// In a flat reply, the specifications begin with the first of these words. Redis has notes for people in some.
	notes := regexp.MustCompile(`[*%]\d \$5 notes \$\d+ .*? \$5 flags`)
	header := regexp.MustCompile(`[*%]\d \$5 flags`)
	specsOf := func(c *testClient, name string) []string {
		info := notes.ReplaceAllLiteralString(c.do("COMMAND INFO "+name), "*6 $5 flags")
		return header.Split(info, -1)[1:]
	}
	for _, hello := range []string{"HELLO 2", "HELLO 3"} {
		theirs, ours := dialRedis(t, path), server.dial(t)
		theirs.do(hello)
		ours.do(hello)
		for _, spec := range catalog.Rows() {
			if isOwn(spec) || len(spec.Subcommands) > 0 {
				continue
			}
			got, want := strings.Join(specsOf(ours, spec.Name), "\n\t"), strings.Join(specsOf(theirs, spec.Name), "\n\t")
			if got != want || got == "" && spec.Keys != (command.Keys{}) {
				t.Errorf("%s, after %s; see catalog/keyflags.go\nTenure%s\nRedis %s", spec.Name, hello, got, want)
			}
		}
	}
}

// decidingArgs has arguments, by command, that decide which keys a call has or what their flags are.
var decidingArgs = map[string][]string{
	"set":               {"k v NX", "k v get", "k v IFEQ a", "k v IFEQ get", "k v EX 1 ifdne a", "k v IFNE a GET", "get ifeq"},
	"delex":             {"k", "k IFEQ a", "k ifdeq a", "k x", "ifeq"},
	"bitfield":          {"k", "k GET u8 0", "k OVERFLOW WRAP GET u8 0", "k GET u8 0 SET u8 0 1", "k INCRBY u8 0 1"},
	"sort":              {"k BY a GET b STORE d", "k STORE d STORE e", "k GET store LIMIT 0 1"},
	"sort_ro":           {"k BY a"},
	"georadius":         {"k 1 1 1 m STORE a STOREDIST b"},
	"georadiusbymember": {"k a 1 m STOREDIST b"},
	"pfmerge":           {"a"},
	"eval":              {"s 0", "s 2 a"},
	"zunionstore":       {"d 3 a", "d 2 a b WEIGHTS 1 2"},
	"object":            {"nope k"},
	"get":               {"k k"},
}

func TestKeysAndFlagsAreRedis(t *testing.T) {
	path, server := startRedis(t), start(t, Config{}, newFakeNode())
	lines := []string{"NOPE k"}
	for _, spec := range command.All() {
		for _, args := range decidingArgs[spec.Name] {
			lines = append(lines, spec.Name+" "+args)
		}
	}
	for _, call := range sampleCalls() {
		lines = append(lines, strings.Join(call, " "))
	}
	for _, hello := range []string{"HELLO 2", "HELLO 3"} {
		theirs, ours := dialRedis(t, path), server.dial(t)
		theirs.do(hello)
		ours.do(hello)
		for _, line := range lines {
			line = "COMMAND GETKEYSANDFLAGS " + line
			if got, want := ours.do(line), theirs.do(line); got != want {
				t.Errorf("%s, after %s\nTenure %s\nRedis  %s", line, hello, got, want)
			}
		}
	}
}

func TestKeysAndFlags(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	for line, want := range map[string]string{
		"LMOVE a b LEFT LEFT":       "*2 *2 $1 a *3 +RW +access +delete *2 $1 b *2 +RW +insert",
		"SET k v":                   "*1 *2 $1 k *2 +OW +update",
		"SET k v GET":               "*1 *2 $1 k *3 +RW +access +update",
		"ONCE r 100":                "*1 *2 $1 r *3 +RW +access +update",
		"FENCED l 1 COPY a b":       "*3 *2 $1 l *2 +RO +access *2 $1 a *2 +RO +access *2 $1 b *2 +OW +update",
		"ONCE r 1 FENCED l 1 DEL k": "*3 *2 $1 r *3 +RW +access +update *2 $1 l *2 +RO +access *2 $1 k *2 +RM +delete",
	} {
		c.converse("COMMAND GETKEYSANDFLAGS "+line, want)
	}
}
