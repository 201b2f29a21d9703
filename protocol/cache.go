package protocol

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/tracking"
)

// A clientCache is a connection's part in client-side caching. It registers the keys that the
// connection reads, and orders invalidations with replies.
//
// The connection passes each call to note, and runs the noted calls between beforeCalls and
// afterCalls. These do nothing while tracking is off.
type clientCache struct {
	invalidator *invalidator
	clients     *registry // for REDIRECT
	inbox       *inbox
	session     *nodeSession

	tracking *trackingState // nil while tracking is off
}

// A trackingMode says of which keys a connection gets invalidations. The values are Redis's names.
type trackingMode string

const (
	trackAll       trackingMode = ""       // those that it reads
	trackOptIn     trackingMode = "optin"  // those that it reads after CLIENT CACHING YES
	trackOptOut    trackingMode = "optout" // those that it reads, except after CLIENT CACHING NO
	trackBroadcast trackingMode = "bcast"  // those under its prefixes
)

// A trackingState lasts from CLIENT TRACKING ON until OFF.
type trackingState struct {
	*tracking.Client
	mode     trackingMode
	noLoop   bool
	redirect int64 // a client ID, or 0 for none
	opted    bool  // CLIENT CACHING applies to the next command or transaction

	// These describe the calls that have been noted and not yet answered.
	reads, writes []string // keys
	writesAnyKey  bool     // as FLUSHALL does
}

func (t *trackingState) tracksReads() bool {
	return t.mode == trackAll || t.mode == trackOptIn && t.opted || t.mode == trackOptOut && !t.opted
}

func (t *trackingState) note(call command.Call) {
	spec := call.Spec
	if spec.Is(command.SetsCaching) {
		t.opt(call)
	}
	if call.IsTransaction() {
		for _, queued := range call.Body.Calls {
			t.note(queued)
		}
	}
	if t.tracksReads() {
		t.reads = append(t.reads, keysRead(call)...)
	}
	// Redirected invalidations are not ordered with the replies, so waiting for them gains nothing.
	writes := call.Any(command.Write) || spec.Is(command.Scripted) && !spec.Is(command.ReadOnly)
	if writes && !t.noLoop && t.redirect == 0 {
		t.writes = append(t.writes, call.Keys()...)
		t.writesAnyKey = t.writesAnyKey || spec.Keys == command.Keys{} && spec.Is(command.Write)
	}
}

// keysRead assumes that a script reads the keys that it declares, as only the leader sees it run.
func keysRead(call command.Call) (keys []string) {
	if call.Spec.Is(command.ReadOnly) || call.Spec.Is(command.Scripted) {
		keys = call.Spec.KeysIn(call.Args)
	}
	return keys
}

// note takes the keys from a call that is about to go to the node.
func (c *clientCache) note(call command.Call) {
	if c.tracking != nil {
		c.tracking.note(call)
	}
}

// beforeCalls registers the reads that were noted. No invalidation may be sent from now until
// afterCalls, because it could overtake the reply that it is about.
func (c *clientCache) beforeCalls() {
	t := c.tracking
	if t == nil || len(t.reads) == 0 {
		return
	}
	var seen uint64
	if !c.session.Stale {
		seen = c.invalidator.node.Horizon(c.invalidator.ctx)
	}
	for _, key := range t.reads {
		t.Track(key, seen)
	}
	t.reads = nil
}

// afterCalls follows the replies with the invalidations that are due. Those include the ones for
// the connection's own writes, which the leader may answer before this node has applied them.
func (c *clientCache) afterCalls() {
	t := c.tracking
	if t == nil {
		return
	}
	if t.writesAnyKey || slices.ContainsFunc(t.writes, t.Follows) {
		c.invalidator.catchUp(c.invalidator.ctx)
	}
	t.writes, t.writesAnyKey = nil, false
	c.inbox.send()
}

// afterCommand ends the effect of CLIENT CACHING. The Spec is nil for an invalid command.
func (c *clientCache) afterCommand(spec *command.Spec) {
	if c.tracking != nil && (spec == nil || !spec.Is(command.KeepsCaching)) {
		c.tracking.opted = false
	}
}

// beforeBlockedReply sends the invalidations that arrived during a wait. So a client that is woken with a
// job does not read, from its cache, what was overwritten before the job was queued.
func (c *clientCache) beforeBlockedReply() {
	if c.tracking != nil {
		c.inbox.send()
	}
}

// afterBlocked follows the reply to a call that may have waited. The write that ended the wait
// would have used up any tracking of its keys, so what the call read is invalidated at once.
func (c *clientCache) afterBlocked(call command.Call) {
	if c.tracking != nil && c.tracking.tracksReads() {
		c.invalidateReads(call)
		c.inbox.send()
	}
}

// invalidateReads invalidates the keys that a call has read without their being tracked.
func (c *clientCache) invalidateReads(call command.Call) {
	if c.tracking == nil {
		return
	}
	for _, key := range keysRead(call) {
		c.tracking.Invalidate(key)
	}
}

// redirectID is the reply to CLIENT GETREDIR: -1 while tracking is off, and 0 for no redirect.
func (c *clientCache) redirectID() int64 {
	if c.tracking == nil {
		return -1
	}
	return c.tracking.redirect
}

func (c *clientCache) describe(p *profile) {
	p.redirect = c.redirectID()
	if t := c.tracking; t != nil {
		p.tracker, p.broadcast = t.Client, t.mode == trackBroadcast
	}
}

func (c *clientCache) memory() int {
	if c.tracking == nil {
		return 0
	}
	return c.tracking.Memory()
}

// stop turns tracking off.
func (c *clientCache) stop() {
	if c.tracking != nil {
		c.tracking.Close()
		c.tracking = nil
	}
}
