package executor

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A replyMeter measures the replies that are kept while later commands run: those of a transaction,
// or of an entry.
type replyMeter struct {
	reply.Footprint
	copiedBefore int // the keyspace's count of copied bytes, before the first of the replies
}

// fits reports whether the replies are within the limit of memory. Their text was either copied out of
// the keyspace, or is shared with it and costs memory only once a write has replaced it there. So beyond
// what the keyspace had at first, they can keep no more text alive than has been copied meanwhile.
func (x *Executor) fits(m *replyMeter) bool {
	memory := m.Items + min(m.Text, x.Meter.Copied-m.copiedBefore)
	return memory <= command.LeastReplyMemory || memory <= x.ReplyMemory()
}

// Keep returns what to hold of a reply until the entry is done: the reply itself, or an error if
// it is large and the entry's replies are past their limit. A leader gives an entry too little
// work to reach that limit, but leaders before [versions.Bounds] did not.
func (x *Executor) Keep(value reply.Value) reply.Value {
	const small = 64 << 10
	kept := &x.keptReplies
	fitted, before := x.fits(kept), *kept
	kept.Add(value)
	if !fitted && kept.Items+kept.Text > before.Items+before.Text+small {
		*kept = before
		return reply.Err(x.ErrReplyMemory("its reply and those batched with it take"))
	}
	return value
}
