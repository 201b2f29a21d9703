package fsm_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/versions"
)

// The limits in this file came with versions.Bounds. Logs from before it must replay without them.

func TestWatchedNamesAreLimited(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	name := strings.Repeat("k", 8<<20-1)
	for version, want := range map[versions.Version]string{
		versions.Lifetimes: "OK",
		versions.Bounds:    "ERR the names of the keys that all clients watch may have at most 64 MiB together",
	} {
		d := fsmtest.NewAt(start, version)
		for d.Conn = 1; d.Conn <= 8; d.Conn++ {
			expect(t, "a watch within the limit", d.Do("WATCH", name).Text, "OK")
			clear(d.Log)
		}
		d.Machine = d.Machine.Fork()
		expect(t, "a watch past it", d.Do("WATCH", "123456789").Text, want)
		d.Conn = 1
		expect(t, "once another has ended", do(d, "UNWATCH", "WATCH 123456789"), "OK OK")
	}
}

func TestUsersAreLimited(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	rules := []string{"ACL", "SETUSER", ""}
	for i := range 990 {
		rules = append(rules, fmt.Sprintf("~%01000d", i))
	}
	d := fsmtest.New(start)
	users := 0
	for rules[2] = "0"; users < 20 && !d.Do(rules...).IsError(); rules[2] = strconv.Itoa(users) {
		users++
	}
	expect(t, "users of 1 MB", users, 16)
	d.Machine = restore(t, fsm.New(), snapshot(d.Machine))
	expect(t, "one more", d.Do(rules...).Text, "ERR the names and rules of all users may have at most 16 MiB together")
	do(d, "ACL DELUSER 0")
	expect(t, "in the place of another", d.Do(rules...).Text, "OK")
}

func TestNothingGrowsFarPastMaxMemory(t *testing.T) {
	growing := []string{"XREADGROUP GROUP g c STREAMS x >", "RENAME s longer", "SEXPIRE longer 100 MEMBERS 1 a"}
	for _, c := range []struct {
		version versions.Version
		ballast int // MB
		refused int
	}{{versions.Bounds, 100, 0}, {versions.Bounds, 140, len(growing)}, {versions.Lifetimes, 140, 0}} {
		d := fsmtest.NewAt(start, c.version)
		do(d, "XADD x 1 f v", "XGROUP CREATE x g 0", "SADD s a", "SETRANGE 0 999999 x")
		for i := 1; i < c.ballast; i++ {
			do(d, fmt.Sprint("COPY 0 ", i))
		}
		d.MaxMemory = 1
		expect(t, fmt.Sprintf("%+v", c), strings.Count(do(d, growing...), "OOM"), c.refused)
		expect(t, "what frees memory", do(d, "XTRIM x MAXLEN 0", "DEL 1"), "1 1")
	}
}

// scanAll goes through a scan that is given as "SCAN" or "HSCAN key", and returns the names that
// it found. It passes each cursor to step.
func scanAll(d *fsmtest.Driver, scan string, step func(cursor uint64)) map[string]bool {
	found := map[string]bool{}
	for cursor := "0"; ; {
		page := d.Do(append(strings.Fields(scan), cursor)...)
		for _, item := range page.Items[1].Items {
			found[item.Text] = true
		}
		if cursor = page.Items[0].Text; cursor == "0" {
			return found
		}
		number, _ := strconv.ParseUint(cursor, 10, 64)
		step(number)
	}
}

func TestCursorsAreShortAndOutliveTheUpgrade(t *testing.T) {
	const names = 1000
	for _, scan := range []string{"SCAN", "HSCAN h", "SSCAN s", "ZSCAN z"} {
		d := fsmtest.NewAt(start, versions.Lifetimes)
		for i := range names {
			do(d, fmt.Sprint("SET n", i, " v"), fmt.Sprint("HSET h n", i, " v"), fmt.Sprint("SADD s n", i), fmt.Sprint("ZADD z 1 n", i))
		}
		pages := 0
		found := scanAll(d, scan, func(cursor uint64) {
			// Older nodes take a cursor for a position. Lua writes 10¹⁴ with an exponent.
			if short := cursor < 1e14; short != (d.Version == versions.Bounds) {
				t.Fatalf("%s gives the cursor %d at version %d", scan, cursor, d.Version)
			}
			if pages++; pages == 40 {
				d.Version = versions.Bounds
				d.Commit(fsm.Entry{})
			}
		})
		for i := range names {
			if !found[fmt.Sprint("n", i)] {
				t.Fatalf("%s missed n%d", scan, i)
			}
		}
		if pages < 90 || pages > 110 {
			t.Errorf("%s took %d pages of 10", scan, pages)
		}
	}
}
