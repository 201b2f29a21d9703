package command

import (
	"iter"
	"math"

	"github.com/tenuredb/tenure/fsm/reply"
)

// This file has what the commands on hashes, lists, sets and sorted sets have in common.

const (
	errNegatable     replyError = "ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807"
	errPopCount      replyError = "ERR value is out of range, must be positive"
	errNumKeys       replyError = "ERR numkeys should be greater than 0"
	errMultiPopCount replyError = "ERR count should be greater than 0"
	errLimit         replyError = "ERR LIMIT can't be negative"
)

// onCollection makes a handler that opens the collection at the command's key, and passes it to run.
// It suits the commands that report a key of the wrong type before they look at their other arguments.
func onCollection[C any](open func(tx *Tx, key string) (C, error), run func(tx *Tx, c C, args Args) reply.Value) handler {
	return func(tx *Tx, args Args) reply.Value {
		c, err := open(tx, args.Key())
		if err != nil {
			return reply.Err(err)
		}
		return run(tx, c, args)
	}
}

// parseAtLeast reads a count. It fails with refusal if the text is no integer, or is below least.
func parseAtLeast(text string, least int64, refusal error) (int, error) {
	n, err := ParseInt(text)
	if err != nil || n < least {
		return 0, refusal
	}
	return int(min(n, math.MaxInt)), nil
}

// parseNegatable reads an integer whose sign is an option, and whose size is a count.
func parseNegatable(text string) (int64, error) {
	n, err := ParseInt(text)
	if n == math.MinInt64 {
		return 0, errNegatable
	}
	return n, err
}

// parsePopCount reads "[count]". It fails with tooMany if more follows.
func parsePopCount(args Args, tooMany error) (int, error) {
	switch len(args) {
	case 0:
		return 1, nil
	case 1:
		return parseAtLeast(args[0], 0, errPopCount)
	default:
		return 0, tooMany
	}
}

// parseMultiPop reads "numkeys key [key ...] end [COUNT count]".
func parseMultiPop[End any](args Args, parseEnd func(string) (End, error)) (keys Args, end End, count int, err error) {
	n, err := parseAtLeast(args[0], 1, errNumKeys)
	if err != nil {
		return nil, end, 0, err
	}
	if n >= len(args)-1 {
		return nil, end, 0, ErrSyntax
	}
	keys, options := args[1:1+n], args[2+n:]
	end, err = parseEnd(args[1+n])
	if err != nil || len(options) == 0 {
		return keys, end, 1, err
	}
	if len(options) == 1 || Keyword(options[0]) != "COUNT" {
		return nil, end, 0, ErrSyntax
	}
	count, err = parseAtLeast(options[1], 1, errMultiPopCount)
	if err == nil && len(options) > 2 {
		err = ErrSyntax
	}
	return keys, end, count, err
}

// firstOrNull is the reply of a command that was given no count, and so asked for one element.
func firstOrNull(elements []string) reply.Value {
	if len(elements) == 0 {
		return reply.Null()
	}
	return reply.Bulk(elements[0])
}

// countTrue calls f for each item in order, and counts the calls that report true.
func countTrue[T any](items []T, f func(T) bool) (count int) {
	for _, item := range items {
		if f(item) {
			count++
		}
	}
	return count
}

// countUpTo counts what a sequence yields, but stops at limit unless that is 0.
func countUpTo[T any](items iter.Seq[T], limit int) (count int) {
	for range items {
		count++
		if count == limit {
			break
		}
	}
	return count
}

// eachElement answers with one item for each name, in order.
func eachElement(names []string, answer func(name string) reply.Value) reply.Value {
	items := make([]reply.Value, len(names))
	for i, name := range names {
		items[i] = answer(name)
	}
	return reply.Array(items...)
}
