package command

import (
	"cmp"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errZeroID       replyError = "ERR The ID specified in XADD must be greater than 0-0"
	errLowID        replyError = "ERR The ID specified in XADD is equal or smaller than the target stream top item"
	errIDsExhausted replyError = "ERR The stream has exhausted the last possible ID, unable to add more items"
)

// A requestedID is the ID argument of XADD: "*", "ms-*" or a whole ID.
type requestedID struct {
	streamID
	anyMs, anySeq bool
}

func parseRequestedID(text string) (w requestedID, err error) {
	if text == "*" {
		return requestedID{anyMs: true, anySeq: true}, nil
	}
	if ms, ok := strings.CutSuffix(text, "-*"); ok {
		text, w.anySeq = ms+"-0", true
	}
	w.streamID, err = parseID(text)
	return w, err
}

// after returns the ID for an entry that is added at now to a stream that ends at last.
func (w requestedID) after(last streamID, now int64) (streamID, error) {
	next, ok := last.Next()
	if w.anyMs {
		next, ok = last.NextAt(now)
	}
	switch {
	case !ok:
		return next, errIDsExhausted
	case w.anyMs, w.anySeq && w.Ms == next.Ms:
		return next, nil
	case w.Before(next):
		return next, errLowID
	}
	return w.streamID, nil
}

type xaddOptions struct {
	trimOptions
	onlyExisting bool
	name         messageName
	id           requestedID
	fields       Args
}

// parseXaddOptions reads what follows the key. extended is [Tx.hasStreamOptions]. following says that the cluster
// follows a source, which sends an idempotent append with the ID that it chose.
func parseXaddOptions(args Args, extended, following bool) (a xaddOptions, err error) {
	for len(args) > 0 && a.fields == nil {
		taken, err := a.take(args, extended)
		if taken == 0 && err == nil && extended {
			taken, err = a.name.take(args)
		}
		switch {
		case taken > 0 || err != nil:
			args = args[taken:]
		case Keyword(args[0]) == "NOMKSTREAM":
			a.onlyExisting, args = true, args[1:]
		default:
			a.id, err = parseRequestedID(args[0])
			a.fields = args[1:]
			if err == nil && a.name.producer != "" && !a.id.anyMs && !following {
				err = errIdempotentNeedID
			}
		}
		if err != nil {
			return a, err
		}
	}
	err = a.check(false)
	switch {
	case err != nil:
		return a, err
	case len(a.fields) == 0 || len(a.fields)%2 != 0:
		return a, ArityError("xadd")
	case a.id == requestedID{}:
		return a, errZeroID
	}
	return a, nil
}

func xadd(tx *Tx, args Args) reply.Value {
	a, err := parseXaddOptions(args[1:], tx.hasStreamOptions(), tx.Shared.Following.IsOn())
	if err != nil {
		return reply.Err(err)
	}
	s, err := tx.Stream(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	if a.onlyExisting && !s.Exists() {
		return reply.Null()
	}
	if a.name.producer != "" {
		if a.name.message == "" {
			a.name.message = contentName(a.fields)
		}
		if first, ok := s.Receipt(a.name.producer, a.name.message); ok && a.id.anyMs {
			countDuplicate(s)
			return idReply(first)
		}
	}
	id, err := a.id.after(s.LastID(), tx.Now())
	err = cmp.Or(err, tx.CheckFeedID(s, id))
	if err != nil {
		return reply.Err(err)
	}
	tx.AddEntry(s, id, a.fields)
	s.DropExpiredReceipts(receiptsPerAppend)
	if a.name.producer != "" {
		addReceipt(s, a.name, id)
	}
	tx.trim(s, &a.trimOptions)
	return idReply(id)
}
