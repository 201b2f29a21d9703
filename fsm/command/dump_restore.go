package command

import (
	"errors"
	"math"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errBusyKey       replyError = "BUSYKEY Target key name already exists."
	errRestoreTTL    replyError = "ERR Invalid TTL value, must be >= 0"
	errRestoreIdle   replyError = "ERR Invalid IDLETIME value, must be >= 0"
	errRestoreFreq   replyError = "ERR Invalid FREQ value, must be >= 0 and <= 255"
	errPayloadFooter replyError = "ERR DUMP payload version or checksum are wrong"
	errRestoreMemory replyError = "OOM the value would take the data too far past 'maxmemory'"
)

// notGiven stands for an option that the call lacks.
const notGiven = -1

type restoreOptions struct {
	replace bool
	unit    timeUnit
	// At most one of these two is given. They say how the key was used before.
	idleSeconds, frequency int64
}

func parseRestoreOptions(args Args) (o restoreOptions, err error) {
	o = restoreOptions{unit: inMillis, idleSeconds: notGiven, frequency: notGiven}
	upTo := func(arg string, most int64, outOfRange error) (int64, error) {
		n, err := ParseInt(arg)
		if err == nil && (n < 0 || n > most) {
			err = outOfRange
		}
		return n, err
	}
	for i := 0; i < len(args) && err == nil; i++ {
		switch keyword, hasValue := Keyword(args[i]), i+1 < len(args); {
		case keyword == "REPLACE":
			o.replace = true
		case keyword == "ABSTTL":
			o.unit = atMillis
		case keyword == "IDLETIME" && hasValue && o.frequency == notGiven:
			i++
			o.idleSeconds, err = upTo(args[i], math.MaxInt64, errRestoreIdle)
		case keyword == "FREQ" && hasValue && o.idleSeconds == notGiven:
			i++
			o.frequency, err = upTo(args[i], math.MaxUint8, errRestoreFreq)
		default:
			err = ErrSyntax
		}
	}
	return o, err
}

// setLastUse takes whichever of IDLETIME and FREQ the eviction policy has a use for.
func (o restoreOptions) setLastUse(tx *Tx, key string) {
	switch {
	case o.frequency != notGiven && countsFrequency(tx):
		tx.SetLastUse(key, eviction.UsedAt(tx.Now()).WithFrequency(uint8(o.frequency)))
	case o.idleSeconds != notGiven && !countsFrequency(tx):
		tx.SetLastUse(key, eviction.IdleFor(o.idleSeconds, tx.Now()))
	}
}

func (tx *Tx) parseRestoreTTL(arg string, unit timeUnit) (keyspace.Deadline, error) {
	ttl, err := ParseInt(arg)
	switch {
	case err != nil || ttl == 0:
		return keyspace.Never, err
	case ttl < 0:
		return 0, errRestoreTTL
	}
	deadline, ok := unit.deadline(ttl, tx.Now())
	if !ok {
		return 0, tx.errExpireTime()
	}
	return deadline, nil
}

func restore(tx *Tx, args Args) reply.Value {
	key := args.Key()
	options, err := parseRestoreOptions(args[3:])
	if err != nil {
		return reply.Err(err)
	}
	old, exists := tx.Usage(key)
	switch {
	case exists && !options.replace:
		return reply.Err(errBusyKey)
	case tx.IsFeed(tx.Selected(), key):
		return reply.Err(store.ErrFeedReplaced)
	}
	deadline, err := tx.parseRestoreTTL(args[1], options.unit)
	if err != nil {
		return reply.Err(err)
	}
	value, err := readPayload(tx, args[2], tx.roomForRestore(old.Bytes))
	if err != nil {
		return reply.Err(payloadError(err))
	}
	if tx.Elapsed(deadline) || value.isEmpty() {
		tx.deleteKey(key)
		return reply.OK()
	}
	tx.Delete(key) // as in Redis, the key is then "new"
	value.put(key, deadline)
	options.setLastUse(tx, key)
	tx.Notify(events.Generic, "restore", key)
	tx.Journal.Overwritten(tx.Selected(), key, old.Type, value.kind)
	return reply.OK()
}

// roomForRestore returns the most bytes that a value may count for, if it replaces so many.
func (tx *Tx) roomForRestore(replaced int) int64 {
	const boundless = math.MaxInt64 / 2 // to which a size can still be added
	if tx.MaxMemory == 0 {
		return boundless
	}
	return min(-tx.Excess(), boundless) + store.MemoryLeeway + int64(replaced)
}

// payloadError returns the reply for a payload that was refused. It adds the cause to Redis's words.
func payloadError(err error) error {
	switch {
	case errors.Is(err, rdb.ErrFooter):
		return errPayloadFooter
	case errors.Is(err, errRestoreMemory):
		return errRestoreMemory
	case errors.Is(err, rdb.ErrLimit):
		return reply.Generic.Errorf("the value is too large: %v", err)
	}
	return reply.Generic.Errorf("Bad data format: %v", err)
}
