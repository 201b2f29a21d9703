package command

import (
	"crypto/sha256"
	"strings"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/reply"
)

// maxStoredReply is the largest [reply.Value.Size] that a record of ONCE holds: that of a string of 1 MiB.
const maxStoredReply = 1<<20 + reply.Framing

const (
	errOtherCommand replyError = "ERR this key of ONCE was used for another command: each request needs a key of its own"
	errOnceSyntax   replyError = "ERR ONCE takes a key, a whole number of milliseconds, and then the command"
	errOnceType     replyError = "WRONGTYPE the key of ONCE holds other data: each request needs a key of its own"
	errNotStored    replyError = "ERR the command ran, but ONCE could not store its reply, which is larger than 1 MiB"
)

func once(tx *Tx, g *Guard, inner Guarded) (reply.Value, error) {
	deadline, err := tx.deadlineAfter(g.Args[2])
	if err != nil {
		return reply.Value{}, err
	}
	record, err := tx.OnceRecord(g.Key())
	switch {
	case err != nil:
		return reply.Value{}, errOnceType
	case record.Digest == g.Digest:
		return tx.storedReply(record), nil
	case record.Digest != "":
		return reply.Value{}, errOtherCommand
	}
	value, refused := inner.RunForReply()
	if !refused {
		tx.PutOnceRecord(g.Key(), keyspace.OnceRecord{Digest: g.Digest, Reply: tx.encodeReply(value)}, deadline)
		tx.Notify(events.Generic, "once", g.Key())
		tx.NotifyDeadline(g.Key(), deadline)
	}
	return value, nil
}

// encodeReply returns what a record holds of a reply.
func (tx *Tx) encodeReply(value reply.Value) string {
	size := value.Size()
	if tx.ReplyTooLarge || size > maxStoredReply {
		value, size = reply.Err(errNotStored), 0
	}
	tx.Spend(keyspace.CopyWork(2 * size))
	return string(reply.Append(nil, []reply.Value{value}))
}

// decodingWork allows for a stored reply that has an item in each of its bytes.
func decodingWork(bytes int) Work {
	return keyspace.StepWork.Times(min(bytes, maxStoredReply/reply.Framing))
}

func (tx *Tx) storedReply(record keyspace.OnceRecord) reply.Value {
	tx.Spend(decodingWork(len(record.Reply)))
	r := wire.NewReader(record.Reply)
	values := reply.Read(r)
	if r.Finish() != nil || len(values) != 1 { // only a forged backup can hold such a record
		return reply.Errorf("ERR the command ran, but its stored reply is malformed")
	}
	return values[0]
}

// digestOf identifies a command, or the commands of a transaction. It leaves out their guards and the case of
// their names. A script stands for its SHA-1, however it was sent.
func digestOf(calls ...Call) string {
	const digestSize = 16 // bytes; enough that no two requests share a digest by chance
	h, buf := sha256.New(), make([]byte, 128)
	write := func(text string) {
		h.Write(wire.AppendSize(buf[:0], len(text)))
		for len(text) > 0 { // in pieces, so that a long argument is not copied whole
			n := copy(buf, text)
			h.Write(buf[:n])
			text = text[n:]
		}
	}
	for _, call := range calls {
		name, args := call.Spec.Name, call.Args[1+strings.Count(call.Spec.Name, "|"):]
		if call.Spec.scriptSHA != nil {
			name, args = "script "+call.Spec.scriptSHA(args[0]), args[1:]
		}
		write(name)
		h.Write(wire.AppendSize(buf[:0], len(args)))
		for _, arg := range args {
			write(arg)
		}
	}
	return string(h.Sum(buf[:0])[:digestSize])
}
