package protocol

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// A replyMode mutes a connection's output as CLIENT REPLY says.
type replyMode struct {
	out      *clientio.Output
	off      bool
	skipNext bool
}

var replyModeCommands = family(func(c *conn) *replyMode { return &c.replyMode }, methods[*replyMode]{
	"client|reply": (*replyMode).set,
})

// set mutes its own OK too, unless it turns replies on.
func (m *replyMode) set(call command.Call) reply.Value {
	switch command.Keyword(call.Args[2]) {
	case "ON":
		m.off, m.out.Muted = false, false
	case "OFF":
		m.off, m.out.Muted = true, true
	case "SKIP":
		m.skipNext, m.out.Muted = !m.off, true
	default:
		return reply.Err(command.ErrSyntax)
	}
	return reply.OK()
}

// takeSkip reports whether the reply to the command that is about to run is to be skipped. If so,
// the caller must call endSkip once that reply has been rendered.
func (m *replyMode) takeSkip() bool {
	skip := m.skipNext
	m.skipNext = false
	return skip
}

func (m *replyMode) endSkip() { m.out.Muted = m.off || m.skipNext }

// reset turns replies on. The reply to a RESET that follows CLIENT REPLY SKIP is still skipped.
func (m *replyMode) reset() {
	if m.off {
		m.off, m.out.Muted = false, false
	}
}
