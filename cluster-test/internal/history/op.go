package history

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// An Item is a string key, or one field of a hash. Its values are positive integers.
type Item struct{ Key, Field string }

// A Verb is what an Op does, to a key or a field alike.
type Verb int

// The verbs.
const (
	Get Verb = iota
	GetDeadline
	Set
	Incr
	Del
	Expire
	Persist
)

// An Option is a word that changes what a verb does.
type Option string

// The options.
const (
	NX      Option = "NX"      // of Set
	KeepTTL Option = "KEEPTTL" // of Set
	GT      Option = "GT"      // of Expire
	LT      Option = "LT"      // of Expire
)

// An Op is one command on one item.
type Op struct {
	Item   Item
	Verb   Verb
	Option Option
	Value  int64 // of Set
	// Set and Expire give a deadline as a TTL in milliseconds, or At a Unix millisecond.
	TTL, At int64
}

// The result of Get is the value, of GetDeadline the deadline, and of Incr the sum,
// unless it is one of these. That of any other verb is 1 if it acted, and 0 if not.
const (
	NoDeadline = -1
	Missing    = -2
)

// Writes reports whether the op can change its item.
func (op Op) Writes() bool { return op.Verb != Get && op.Verb != GetDeadline }

func (op Op) String() string { return strings.Join(op.Command(), " ") }

// Command is the op as the server takes it.
func (op Op) Command() []string {
	if op.Item.Field == "" {
		return strings.Fields(op.keyCommand())
	}
	return strings.Fields(op.fieldCommand())
}

func (op Op) keyCommand() string {
	key := op.Item.Key
	switch op.Verb {
	case Get:
		return "GET " + key
	case GetDeadline:
		return "PEXPIRETIME " + key
	case Set:
		return fmt.Sprintf("SET %s %d %s %s", key, op.Value, op.Option, op.deadline("PX", "PXAT"))
	case Incr:
		return "INCR " + key
	case Del:
		return "DEL " + key
	case Expire:
		return fmt.Sprintf("%s %s", op.deadline("PEXPIRE "+key, "PEXPIREAT "+key), op.Option)
	default:
		return "PERSIST " + key
	}
}

func (op Op) fieldCommand() string {
	key, field := op.Item.Key, op.Item.Field
	switch op.Verb {
	case Get:
		return fmt.Sprintf("HGET %s %s", key, field)
	case GetDeadline:
		return fmt.Sprintf("HPEXPIRETIME %s FIELDS 1 %s", key, field)
	case Set:
		option := op.Option
		if option == NX {
			option = "FNX"
		}
		return fmt.Sprintf("HSETEX %s %s %s FIELDS 1 %s %d", key, option, op.deadline("PX", "PXAT"), field, op.Value)
	case Incr:
		return fmt.Sprintf("HINCRBY %s %s 1", key, field)
	case Del:
		return fmt.Sprintf("HDEL %s %s", key, field)
	case Expire:
		return fmt.Sprintf("%s %s FIELDS 1 %s", op.deadline("HPEXPIRE "+key, "HPEXPIREAT "+key), op.Option, field)
	default:
		return fmt.Sprintf("HPERSIST %s FIELDS 1 %s", key, field)
	}
}

// deadline writes the op's deadline, if it has one, after the words that suit its form.
func (op Op) deadline(relative, absolute string) string {
	switch {
	case op.TTL != 0:
		return fmt.Sprint(relative, " ", op.TTL)
	case op.At != 0:
		return fmt.Sprint(absolute, " ", op.At)
	}
	return ""
}

// result reduces the reply to a command, for a key or a field, to the op's result.
func (op Op) result(v reply.Value) (int64, error) {
	if v.Kind == reply.KindArray && len(v.Items) == 1 {
		v = v.Items[0]
	}
	switch {
	case op.Verb == Get && v.Kind == reply.KindNull:
		return Missing, nil
	case op.Verb == Get && v.Kind == reply.KindBulk:
		return strconv.ParseInt(v.Text, 10, 64)
	case op.Verb == Set && v.Kind == reply.KindNull:
		return 0, nil
	case op.Verb == Set && v.Kind == reply.KindStatus:
		return 1, nil
	case op.Verb == Get || v.Kind != reply.KindInt:
		return 0, fmt.Errorf("unexpected reply %s", resptest.Format(v))
	case op.Verb == Expire || op.Verb == Persist:
		// For a field, these also tell why they did not act, or that they deleted it.
		return min(max(v.Int, 0), 1), nil
	}
	return v.Int, nil
}
