package command

import "github.com/tenuredb/tenure/fsm/internal/keyspace"

// A lifetime is what the options of a string command say about the key's deadline.
// The zero lifetime says nothing.
type lifetime struct {
	kind   lifetimeKind
	unit   timeUnit
	amount string // not yet parsed, as Redis reports a bad option before a bad number
}

type lifetimeKind uint8

const (
	lifetimeUnstated lifetimeKind = iota
	lifetimeTimed                 // EX, PX, EXAT or PXAT
	lifetimeKept                  // KEEPTTL
	lifetimeEndless               // PERSIST
)

func timedLifetime(unit timeUnit, amount string) lifetime {
	return lifetime{kind: lifetimeTimed, unit: unit, amount: amount}
}

// take reads the option at the head of args, and returns what follows it. It knows EX, PX, EXAT and
// PXAT, and either KEEPTTL or PERSIST, as other says. An option may repeat, and then the last counts,
// but it may not follow a different one.
func (l *lifetime) take(args Args, other lifetimeKind) (rest Args, err error) {
	var next lifetime
	keyword := Keyword(args[0])
	unit, timed := timeOption(keyword)
	switch {
	case timed && len(args) > 1:
		next, rest = timedLifetime(unit, args[1]), args[2:]
	case keyword == "KEEPTTL" && other == lifetimeKept, keyword == "PERSIST" && other == lifetimeEndless:
		next, rest = lifetime{kind: other}, args[1:]
	default:
		return nil, ErrSyntax
	}
	if l.kind != lifetimeUnstated && (l.kind != next.kind || l.unit != next.unit) {
		return nil, ErrSyntax
	}
	*l = next
	return rest, nil
}

// deadline returns the deadline that l states, or Never if it states none.
func (l *lifetime) deadline(tx *Tx) (keyspace.Deadline, error) {
	if l.kind != lifetimeTimed {
		return keyspace.Never, nil
	}
	n, err := ParseInt(l.amount)
	if err != nil {
		return 0, err
	}
	deadline, ok := l.unit.deadline(n, tx.Now())
	if n <= 0 || !ok {
		return 0, tx.errExpireTime()
	}
	return deadline, nil
}
