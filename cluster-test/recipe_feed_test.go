package clustertest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A feed records the expiries of a few keys, fields and members, which clients keep
// writing, renewing and deleting. Each of those changes is a transaction that also appends
// to a ledger, whose IDs are cluster time. So the ledger alone says what must have expired.
type feed struct {
	prefix, stream, ledger string
	// slack is how many milliseconds the clock of the stream may be behind that of the keys.
	slack  int64
	begun  atomic.Bool
	serial atomic.Int64

	mu        sync.Mutex
	changes   journal
	delivered receipts
}

// fedCommands has, for each type, how to write, renew and delete an item.
var fedCommands = map[string]map[string][]string{
	"string": {
		"write":  {"SET KEY VALUE PX TTL"},
		"renew":  {"PEXPIRE KEY TTL"},
		"delete": {"DEL KEY"},
	},
	"hash": {
		"write":  {"HSETEX KEY PX TTL FIELDS 1 NAME VALUE"},
		"renew":  {"HPEXPIRE KEY TTL FIELDS 1 NAME"},
		"delete": {"HDEL KEY NAME"},
	},
	"set": {
		"write":  {"SADDEX KEY PX TTL MEMBERS 1 NAME"},
		"renew":  {"SPEXPIRE KEY TTL MEMBERS 1 NAME"},
		"delete": {"SREM KEY NAME"},
	},
	"zset": {
		"write":  {"ZADD KEY VALUE NAME", "ZPEXPIRE KEY TTL MEMBERS 1 NAME"},
		"renew":  {"ZPEXPIRE KEY TTL MEMBERS 1 NAME"},
		"delete": {"ZREM KEY NAME"},
	},
}

var fedTypes, fedNames = slices.Sorted(maps.Keys(fedCommands)), []string{"a", "b", "c"}

func newFeed(round string) *feed {
	return &feed{prefix: fmt.Sprint("fed:", round, ":"), stream: fmt.Sprint(round, ":feed"), ledger: fmt.Sprint(round, ":changes"), changes: journal{}}
}

func (f *feed) key(kind, name string) string {
	if kind == "string" {
		return f.prefix + name
	}
	return f.prefix + kind
}

func (f *feed) fedKeys() (keys []string) {
	for _, kind := range fedTypes {
		for _, name := range fedNames {
			keys = append(keys, f.key(kind, name))
		}
	}
	return slices.Compact(keys)
}

func (f *feed) keys() []string { return append(f.fedKeys(), f.stream, f.ledger, f.ledger+":copy") }

func (f *feed) roles() []role {
	return []role{
		{"feed write", f.change("write", "write", "write", "delete")},
		{"feed renew", f.change("renew")},
		{"feed worker", f.work},
	}
}

// begin may be repeated. It takes the policy over from the round before.
func (f *feed) begin(c *caller) (history.Outcome, error) {
	_, outcome, err := c.call(atomically("EXPIRY POLICY SET fed: FEED "+f.stream+" WITHVALUES", "XGROUP CREATE "+f.stream+" workers 0 MKSTREAM")...)
	if outcome == history.Done {
		f.begun.Store(true)
	}
	return unsent, err
}

func (f *feed) change(verbs ...string) func(*caller) (history.Outcome, error) {
	return func(c *caller) (history.Outcome, error) {
		if !f.begun.Load() {
			return f.begin(c)
		}
		verb, kind, name := pick(c.random, verbs...), pick(c.random, fedTypes...), pick(c.random, fedNames...)
		serial, ttl := fmt.Sprint(f.serial.Add(1)), fmt.Sprint(1+c.random.IntN(100))
		fill := strings.NewReplacer("KEY", f.key(kind, name), "NAME", name, "VALUE", serial, "TTL", ttl)
		lines := []string{fmt.Sprintln("XADD", f.ledger, "* serial", serial, "verb", verb, "type", kind, "name", name, "ttl", ttl)}
		for _, template := range fedCommands[kind][verb] {
			lines = append(lines, fill.Replace(template))
		}
		v, outcome, err := c.call(atomically(lines...)...)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.changes[serial] = outcome; verb == "renew" && outcome == history.Done && err == nil && strings.Trim(resptest.Format(v.Items[1]), "[]") != "1" {
			outcome = conflict // it came too late
		}
		return outcome, err
	}
}

func (f *feed) work(c *caller) (history.Outcome, error) {
	if !f.begun.Load() {
		return f.begin(c)
	}
	v, outcome, err := c.call(resptest.Split("XREADGROUP GROUP workers " + c.node.Name + " COUNT 1 BLOCK 200 NOACK STREAMS " + f.stream + " >")...)
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case inDoubt(outcome):
		f.delivered.inDoubt++
	case outcome != history.Done || err != nil:
	case isNull(v):
		outcome = timedOut
	default:
		f.delivered.jobs = append(f.delivered.jobs, streamEntries(v.Items[0].Items[1])[0]["id"])
	}
	return outcome, err
}

// lastRead begins with copies, which feed what is overdue and not yet deleted.
func (f *feed) lastRead() (lines []string) {
	for _, key := range f.fedKeys() {
		lines = append(lines, "COPY "+key+" "+f.ledger+":copy REPLACE")
	}
	return append(lines, "TIME", "XRANGE "+f.ledger+" - +", "XRANGE "+f.stream+" - +")
}

// A streamEntry has the fields of one, and its "id".
type streamEntry map[string]string

func streamEntries(list reply.Value) (entries []streamEntry) {
	for _, item := range list.Items {
		e := streamEntry{"id": item.Items[0].Text}
		for pair := range slices.Chunk(texts(item.Items[1]), 2) {
			e[pair[0]] = pair[1]
		}
		entries = append(entries, e)
	}
	return entries
}

// leadingNumber reads a number, or the time in an ID.
func leadingNumber(text string) int64 {
	digits, _, _ := strings.Cut(text, "-")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

func (f *feed) check(replies []reply.Value) error {
	replies = replies[len(replies)-3:]
	now := leadingNumber(replies[0].Items[0].Text)*1000 + leadingNumber(replies[0].Items[1].Text)/1000
	ledger := streamEntries(replies[1])
	var serials, got, ids []string
	for _, change := range ledger {
		serials = append(serials, change["serial"])
	}
	if lost, err := f.changes.missing(serials); err != nil {
		return fmt.Errorf("among the changes to fed keys, %w", err)
	} else if len(lost) > 0 {
		return fmt.Errorf("the changes %q to fed keys are lost", lost)
	}
	for _, e := range streamEntries(replies[2]) {
		if ids = append(ids, e["id"]); leadingNumber(e["id"])+f.slack <= leadingNumber(e["deadline"]) {
			return fmt.Errorf("%v was fed early", e)
		}
		if delete(e, "id"); strings.HasPrefix(e["key"], f.prefix) {
			got = append(got, fmt.Sprint(e))
		}
	}
	if diff := cmp.Diff(f.expected(ledger, now), slices.Sorted(slices.Values(got))); diff != "" {
		return fmt.Errorf("the feed (-by the ledger +found):\n%s", diff)
	}
	return f.checkDeliveries(ids)
}

// expected replays the ledger, and returns the entries that the feed must have, sorted.
func (f *feed) expected(ledger []streamEntry, now int64) (entries []string) {
	alive := map[string]streamEntry{}
	passTime := func(now int64) {
		for item, e := range alive {
			if leadingNumber(e["deadline"]) < now {
				entries = append(entries, fmt.Sprint(e))
				delete(alive, item)
			}
		}
	}
	for _, change := range ledger {
		at, kind, name := leadingNumber(change["id"]), change["type"], change["name"]
		passTime(at)
		switch item, deadline := kind+name, fmt.Sprint(at+leadingNumber(change["ttl"])); {
		case change["verb"] == "write":
			alive[item] = streamEntry{"key": f.key(kind, name), "type": kind, "deadline": deadline, "field": name, "value": change["serial"]}
			switch kind {
			case "string":
				delete(alive[item], "field")
			case "set":
				alive[item]["value"] = ""
			}
		case change["verb"] == "delete":
			delete(alive, item)
		case alive[item] != nil:
			alive[item]["deadline"] = deadline
		}
	}
	passTime(now)
	slices.Sort(entries)
	return entries
}

// checkDeliveries lets the workers miss only as many entries, up to the last that they got,
// as they have reads in doubt.
func (f *feed) checkDeliveries(ids []string) error {
	for len(ids) > 0 && !slices.Contains(f.delivered.jobs, ids[len(ids)-1]) {
		ids = ids[:len(ids)-1]
	}
	fed := journal{}
	for _, id := range ids {
		fed[id] = history.Done
	}
	missed, err := fed.missing(f.delivered.jobs)
	if err != nil {
		return fmt.Errorf("among the entries that the workers got, %w", err)
	}
	if len(missed) > f.delivered.inDoubt {
		return fmt.Errorf("no worker got the entries %q, but only %d reads are in doubt", missed, f.delivered.inDoubt)
	}
	return nil
}
