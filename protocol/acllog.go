package protocol

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	// maxACLLogLen is how many entries ACL LOG keeps.
	maxACLLogLen = 128
	// groupingTime is how soon a denial must follow an equal one to be counted in the same entry.
	groupingTime = time.Minute

	byLogin       acl.Reason = "auth"
	byCertificate acl.Reason = "tls-cert"
)

// denialReasons lists every reason for a denial, with the name under which INFO counts it.
var denialReasons = []struct {
	reason acl.Reason
	field  string
}{{byLogin, "auth"}, {acl.ByCommand, "cmd"}, {acl.ByKey, "key"}, {acl.ByChannel, "channel"}, {byCertificate, "tls_cert"}}

// An aclLog keeps the latest denials of this node's clients. It is safe for concurrent use.
type aclLog struct {
	mu      sync.Mutex
	entries []aclLogEntry // newest first
	nextID  int64
	totals  map[acl.Reason]int64
}

type aclLogEntry struct {
	denialKey
	id, count   int64
	client      string
	first, last time.Time
}

// A denialKey is what the denials of one entry have in common.
type denialKey struct {
	reason                acl.Reason
	context, object, user string
}

func (l *aclLog) add(d *acl.Denial, inMulti bool, c *client) {
	key := denialKey{d.Reason, "toplevel", strings.Clone(excerpt(d.Object)), strings.Clone(excerpt(d.User))}
	if inMulti {
		key.context = "multi"
	}
	description := strings.TrimSpace(c.describe())

	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	entry := aclLogEntry{denialKey: key, id: l.nextID, first: now}
	i := slices.IndexFunc(l.entries, func(old aclLogEntry) bool { return old.denialKey == key && now.Sub(old.last) < groupingTime })
	if i >= 0 {
		entry = l.entries[i]
		l.entries = slices.Delete(l.entries, i, i+1)
	} else {
		l.nextID++
	}
	entry.count, entry.client, entry.last = entry.count+1, description, now
	l.entries = slices.Insert(l.entries[:min(len(l.entries), maxACLLogLen-1)], 0, entry)
	if l.totals == nil {
		l.totals = map[acl.Reason]int64{}
	}
	l.totals[key.reason]++
}

// total counts the denials for a reason since the server started.
func (l *aclLog) total(reason acl.Reason) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals[reason]
}

var aclLogCommands = family(func(c *conn) *aclLog { return &c.server.users.denials }, methods[*aclLog]{
	"acl|log": (*aclLog).serve,
})

func (l *aclLog) serve(call command.Call) reply.Value {
	arg, err := optionalArg(call, 2, "10")
	if err != nil {
		return reply.Err(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if command.Keyword(arg) == "RESET" {
		l.entries = nil
		return reply.OK()
	}
	count, err := command.ParseInt(arg)
	if err != nil {
		return reply.Err(err)
	}
	var items []reply.Value
	for _, e := range l.entries[:min(max(count, 0), int64(len(l.entries)))] {
		items = append(items, reply.Map(
			reply.Bulk("count"), reply.Int(e.count),
			reply.Bulk("reason"), reply.Bulk(string(e.reason)),
			reply.Bulk("context"), reply.Bulk(e.context),
			reply.Bulk("object"), reply.Bulk(e.object),
			reply.Bulk("username"), reply.Bulk(e.user),
			reply.Bulk("age-seconds"), reply.Double(fmt.Sprintf("%.3f", time.Since(e.last).Seconds())),
			reply.Bulk("client-info"), reply.Bulk(e.client),
			reply.Bulk("entry-id"), reply.Int(e.id),
			reply.Bulk("timestamp-created"), reply.Int(e.first.UnixMilli()),
			reply.Bulk("timestamp-last-updated"), reply.Int(e.last.UnixMilli()),
		))
	}
	return reply.Array(items...)
}
