package command

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// receiptsPerAppend is how many expired receipts each append frees. It is more than an append adds, so a stream never stores
// more receipts than it once had alive.
const receiptsPerAppend = 8

const (
	errIdempotentTwice  replyError = "ERR syntax error, IDMP/IDMPAUTO specified multiple times"
	errIdempotentNeedID replyError = "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs"
	errNoProducer       replyError = "ERR producer ID must be non-empty"
	errNoMessage        replyError = "ERR idempotent ID must be non-empty"
	errNoSuchEntry      replyError = "ERR No such message in stream"
	errOtherReceipt     replyError = "ERR IID already exists for this producer with a different stream ID"
	errNoSetting        replyError = "ERR At least one parameter must be specified"
)

// A messageName is "IDMP producer-id idempotent-id", or "IDMPAUTO producer-id", which leaves message empty. The zero
// value is that of an append that is not idempotent.
type messageName struct {
	producer, message string
}

// take reads the option from the front of args, and returns how many arguments it had. It returns 0 if
// args begin with something else.
func (n *messageName) take(args Args) (taken int, err error) {
	option := Keyword(args[0])
	switch {
	case option == "IDMPAUTO" && len(args) > 1:
		taken = 2
	case option == "IDMP" && len(args) > 2:
		taken, n.message = 3, args[2]
	default:
		return 0, nil
	}
	switch {
	case n.producer != "":
		return 0, errIdempotentTwice
	case args[1] == "":
		return 0, replyError("ERR syntax error, " + option + " requires a non-empty producer ID")
	case args[taken-1] == "":
		return 0, replyError("ERR syntax error, IDMP requires a non-empty idempotent ID")
	}
	n.producer = args[1]
	return taken, n.checkLength()
}

func (n *messageName) checkLength() error {
	if max(len(n.producer), len(n.message)) > keyspace.MaxStreamName {
		return fmt.Errorf("ERR a producer ID or an idempotent ID may have at most %d bytes", keyspace.MaxStreamName)
	}
	return nil
}

// contentName returns the idempotent ID that IDMPAUTO gives to fields, in whatever order they come. It has the bytes that
// Redis's has, so a receipt still works after DUMP and RESTORE between the two.
func contentName(fields Args) string {
	var sum, xor xxh3.Uint128
	var pair xxh3.Hasher
	var length [8]byte
	for i := 0; i < len(fields); i += 2 {
		binary.LittleEndian.PutUint64(length[:], uint64(len(fields[i])))
		pair.Reset()
		_, _ = pair.WriteString(fields[i]) // a hash never fails
		_, _ = pair.Write(length[:])
		_, _ = pair.WriteString(fields[i+1])
		hash := pair.Sum128()
		sum = xxh3.Uint128{Lo: sum.Lo + hash.Lo, Hi: sum.Hi + hash.Hi}
		xor = xxh3.Uint128{Lo: xor.Lo ^ hash.Lo, Hi: xor.Hi ^ hash.Hi}
	}
	name := binary.LittleEndian.AppendUint64(nil, sum.Lo^bits.RotateLeft64(xor.Hi, 1))
	return string(binary.LittleEndian.AppendUint64(name, sum.Hi^bits.RotateLeft64(xor.Lo, 1)))
}

// countDuplicate notes that a receipt has stopped an append.
func countDuplicate(s keyspace.Stream) {
	counters := s.Idempotency()
	counters.Duplicates = oneMore(counters.Duplicates)
	s.SetIdempotency(counters)
}

// addReceipt notes that the entry with that ID holds the message.
func addReceipt(s keyspace.Stream, name messageName, id streamID) {
	s.AddReceipt(keyspace.Receipt{Producer: name.producer, Message: name.message, ID: id})
	counters := s.Idempotency()
	counters.Added = oneMore(counters.Added)
	s.SetIdempotency(counters)
}

func xidmprecord(tx *Tx, args Args) reply.Value {
	name := messageName{args[1], args[2]}
	id, idErr := parseID(args[3])
	s, err := tx.existingStream(args.Key(), errNoSuchKey)
	_, exists := s.Get(id)
	recorded, known := s.Receipt(name.producer, name.message)
	switch {
	case idErr != nil:
		err = idErr
	case name.producer == "":
		err = errNoProducer
	case name.message == "":
		err = errNoMessage
	case err != nil:
	case !exists:
		err = errNoSuchEntry
	case known && recorded != id:
		err = errOtherReceipt
	}
	if err := cmp.Or(err, name.checkLength()); err != nil {
		return reply.Err(err)
	}
	if !known {
		s.DropExpiredReceipts(receiptsPerAppend)
		addReceipt(s, name, id)
	}
	return reply.OK()
}

// parseIdempotency reads the options of XCFGSET. A setting that they leave out is 0.
func parseIdempotency(options Args) (duration, maxSize int64, err error) {
	if len(options) == 0 {
		return 0, 0, errNoSetting
	}
	for ; len(options) > 0 && err == nil; options = options[2:] {
		switch option := Keyword(options[0]); {
		case len(options) > 1 && option == "IDMP-DURATION":
			duration, err = parseIdempotencySetting(options, duration, keyspace.MaxIdempotencyDuration, "seconds")
		case len(options) > 1 && option == "IDMP-MAXSIZE":
			maxSize, err = parseIdempotencySetting(options, maxSize, keyspace.MaxIdempotencySize, "entries")
		default:
			return 0, 0, ErrSyntax
		}
	}
	return duration, maxSize, err
}

// parseIdempotencySetting reads "name value". earlier is the value that the command has given it already, or 0.
func parseIdempotencySetting(option Args, earlier, most int64, unit string) (int64, error) {
	n, err := ParseInt(option[1])
	switch {
	case earlier != 0:
		return 0, fmt.Errorf("ERR %s specified multiple times", Keyword(option[0]))
	case err == nil && (n < 1 || n > most):
		return 0, fmt.Errorf("ERR %s must be between 1 and %d %s", Keyword(option[0]), most, unit)
	}
	return n, err
}

func xcfgset(tx *Tx, args Args) reply.Value {
	s, keyErr := tx.existingStream(args.Key(), errNoSuchKey)
	duration, maxSize, err := parseIdempotency(args[1:])
	if err := cmp.Or(keyErr, err); err != nil {
		return reply.Err(err)
	}
	settings := s.Idempotency()
	settings.Duration, settings.MaxSize = cmp.Or(duration, settings.Duration), cmp.Or(maxSize, settings.MaxSize)
	s.SetIdempotency(settings)
	return reply.OK()
}
