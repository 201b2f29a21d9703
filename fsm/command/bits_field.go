package command

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/bitmap"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errFieldEncoding replyError = "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is."
	errOverflowMode  replyError = "ERR Invalid OVERFLOW type specified"
	errOnlyGet       replyError = "ERR BITFIELD_RO only supports the GET subcommand"
)

var overflowModes = map[string]bitmap.Overflow{"WRAP": bitmap.Wrap, "SAT": bitmap.Saturate, "FAIL": bitmap.Fail}

var bySettingFields = &Cost{Pads: func(args Args) int {
	steps, _ := parseBitfield(args[1:], MaxReply)
	return int(writtenLength(steps))
}}

// A bitfieldAction is GET, SET or INCRBY.
type bitfieldAction uint8

const (
	bitfieldGet bitfieldAction = iota
	bitfieldSet
	bitfieldAdd
)

// A bitfieldStep is one subcommand of BITFIELD, with the OVERFLOW that applies to it.
type bitfieldStep struct {
	action   bitfieldAction
	field    bitmap.Field
	operand  int64
	overflow bitmap.Overflow
}

// bitfieldNeeds is the keyNeeds of BITFIELD. Only a call that can be seen not to write may do without that right.
func bitfieldNeeds(args []string) (acl.Access, acl.Access) {
	for rest := args[min(len(args), 2):]; len(rest) > 0; {
		switch keyword := Keyword(rest[0]); {
		case keyword == "GET" && len(rest) > 2:
			rest = rest[3:]
		case keyword == "OVERFLOW" && len(rest) > 1:
			rest = rest[2:]
		default:
			return acl.Read | acl.Write, 0
		}
	}
	return acl.Read, 0
}

// parseBitfield reads what follows the key. Each field must begin within a string of maxLength bytes.
func parseBitfield(args Args, maxLength int) (steps []bitfieldStep, err error) {
	overflow := bitmap.Wrap
	for len(args) > 0 {
		step, taken := bitfieldStep{overflow: overflow}, 4
		switch keyword := Keyword(args[0]); {
		case keyword == "GET" && len(args) > 2:
			taken = 3
		case keyword == "SET" && len(args) > 3:
			step.action = bitfieldSet
		case keyword == "INCRBY" && len(args) > 3:
			step.action = bitfieldAdd
		case keyword == "OVERFLOW" && len(args) > 1:
			mode, ok := overflowModes[Keyword(args[1])]
			if !ok {
				return nil, errOverflowMode
			}
			overflow, args = mode, args[2:]
			continue
		default:
			return nil, ErrSyntax
		}
		step.field, err = parseEncodingAndOffset(args[1], args[2], maxLength)
		if err == nil && step.action != bitfieldGet {
			step.operand, err = ParseInt(args[3])
		}
		if err != nil {
			return nil, err
		}
		steps, args = append(steps, step), args[taken:]
	}
	return steps, nil
}

// parseEncodingAndOffset reads an encoding such as i16 or u8, and an offset. An offset such as #3 counts fields.
func parseEncodingAndOffset(encoding, offset string, maxLength int) (bitmap.Field, error) {
	signed := strings.HasPrefix(encoding, "i")
	if !signed && !strings.HasPrefix(encoding, "u") {
		return bitmap.Field{}, errFieldEncoding
	}
	width, err := ParseInt(encoding[1:])
	if err != nil || width < 1 || width > 64 || width == 64 && !signed {
		return bitmap.Field{}, errFieldEncoding
	}
	offset, countsFields := strings.CutPrefix(offset, "#")
	step := int64(1)
	if countsFields {
		step = width
	}
	bits, err := parseBitOffset(offset, step, maxLength)
	return bitmap.Field{Offset: bits, Width: int(width), Signed: signed}, err
}

// writtenLength returns the length that a string needs for the steps that write, or 0 if there are none.
func writtenLength(steps []bitfieldStep) (length int64) {
	for _, step := range steps {
		if step.action != bitfieldGet {
			_, end := step.field.Bytes()
			length = max(length, end)
		}
	}
	return length
}

// apply returns the step's answer, and the value that it leaves in a field which held old.
func (s bitfieldStep) apply(old int64) (answer reply.Value, value int64) {
	answered, value, ok := old, old, true
	switch s.action {
	case bitfieldGet:
	case bitfieldSet:
		value, ok = s.field.Fit(s.operand, s.overflow)
	case bitfieldAdd:
		value, ok = s.field.Add(old, s.operand, s.overflow)
		answered = value
	}
	if !ok {
		return reply.Null(), old
	}
	return reply.Int(answered), value
}

// bitfield serves BITFIELD and BITFIELD_RO. The string grows to hold every field that is to be
// written, even if the write then fails for its overflow.
func bitfield(tx *Tx, args Args) reply.Value {
	tx.Spend(keyspace.StepWork.Times(len(args)))
	steps, err := parseBitfield(args[1:], tx.Limits.String)
	if err != nil {
		return reply.Err(err)
	}
	key, length := args.Key(), writtenLength(steps)
	if length > 0 && tx.spec.Is(ReadOnly) {
		return reply.Err(errOnlyGet)
	}
	item, _, err := tx.LookupString(key)
	switch {
	case err != nil:
		return reply.Err(err)
	case length > int64(tx.Limits.String):
		return reply.Err(ErrTooLong)
	}
	changed := false
	patch := func(offset int64, bytes string) {
		tx.PatchString(key, int(offset), bytes)
		item, _ = tx.Lookup(key)
		changed = true
	}
	if int(length) > item.Value.Len() {
		patch(length-1, "\x00")
	}
	answers := tx.newItems(len(steps))
	for _, step := range steps {
		old := step.field.Get(item.Value)
		answer, value := step.apply(old)
		answers = append(answers, answer)
		if value != old {
			start, _ := step.field.Bytes()
			patch(start, step.field.Patch(item.Value, value))
		}
	}
	if changed {
		tx.Notify(events.String, "setbit", key)
	}
	return reply.Array(answers...)
}
