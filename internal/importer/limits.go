package importer

import (
	"fmt"
	"iter"
)

// limits are the target's --max-string-size, --max-command-size and --max-args. The last two apply to a
// whole transaction as well as to one command.
type limits struct{ stringSize, commandSize, args int }

// lowest returns the limits that are within both.
func (l limits) lowest(other limits) limits {
	return limits{min(l.stringSize, other.stringSize), min(l.commandSize, other.commandSize), min(l.args, other.args)}
}

// measure returns the total size and number of the arguments in tx, and the size of the longest.
func (tx transaction) measure() (bytes, args, longest int) {
	for _, c := range tx {
		args += len(c)
		for _, arg := range c {
			bytes += len(arg)
			longest = max(longest, len(arg))
		}
	}
	return bytes, args, longest
}

// check returns a skipError if the target would refuse tx.
func (l limits) check(tx transaction) error {
	return l.checkMeasures(tx.measure())
}

func (l limits) checkMeasures(bytes, args, longest int) error {
	if err := l.checkString(longest); err != nil {
		return err
	}
	switch {
	case bytes > l.commandSize:
		return skipError(fmt.Sprintf("writing it takes %d bytes at once, and the target's --max-command-size is %d", bytes, l.commandSize))
	case args > l.args:
		return skipError(fmt.Sprintf("writing it takes %d arguments at once, and the target's --max-args is %d", args, l.args))
	}
	return nil
}

func (l limits) checkString(size int) error {
	if size > l.stringSize {
		return skipError(fmt.Sprintf("it has a string of %d bytes, and the target's --max-string-size is %d", size, l.stringSize))
	}
	return nil
}

// These are about what an import adds to one element or string: the names of the commands, a staging key's, and deadlines.
const wrappingBytes, wrappingArgs = 160, 8

// CheckElementLimits says why the target would refuse a key that has an element made of these words, if it would.
func (p *Plan) CheckElementLimits(key string, words []string) error {
	bytes, args, longest := transaction{words}.measure()
	return p.target.limits.checkMeasures(bytes+wrappingBytes, args+wrappingArgs, max(longest, len(key)))
}

// CheckStringLimits is the same for a string of that length.
func (p *Plan) CheckStringLimits(key string, length int) error {
	return p.target.limits.checkMeasures(length+wrappingBytes, wrappingArgs, max(length, len(key)))
}

// merge joins consecutive transactions for as long as the result stays within the limits. Each of the
// parts must be within them. It yields each merged transaction with the number of parts in it.
func (l limits) merge(parts []transaction) iter.Seq2[transaction, int] {
	return func(yield func(transaction, int) bool) {
		var merged transaction
		var n, bytes, args int
		for _, part := range parts {
			moreBytes, moreArgs, _ := part.measure()
			if bytes+moreBytes > l.commandSize || args+moreArgs > l.args {
				if !yield(merged, n) {
					return
				}
				merged, n, bytes, args = nil, 0, 0, 0
			}
			merged = append(merged, part...)
			n++
			bytes += moreBytes
			args += moreArgs
		}
		if n > 0 {
			yield(merged, n)
		}
	}
}
