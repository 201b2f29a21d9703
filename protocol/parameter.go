package protocol

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

// These errors end the reply to CONFIG SET, after the name of the parameter.
var (
	errImmutable  = errors.New("can't set immutable config")
	errNotInteger = errors.New("argument couldn't be parsed into an integer")
	errNotMemory  = errors.New("argument must be a memory value")
)

// A parameter is one of this node's settings, as CONFIG sees it.
type parameter struct {
	value string
	// prepare checks a value for the parameter, and returns the function that stores it. It changes
	// nothing, so that CONFIG SET can set all of its parameters or none.
	prepare func(arg string) (store func(), err error)
}

// fixed returns a parameter that can be set only to what it is. isSame recognises that value's spellings.
func fixed(value string, isSame func(arg string) bool) parameter {
	return parameter{value, func(arg string) (func(), error) {
		if !isSame(arg) {
			return nil, errImmutable
		}
		return func() {}, nil
	}}
}

func fixedText(value string) parameter {
	return fixed(value, func(arg string) bool { return arg == value })
}

func fixedKeyword(value string) parameter {
	return fixed(value, func(arg string) bool { return strings.EqualFold(arg, value) })
}

func fixedSwitch(on bool) parameter {
	if on {
		return fixedKeyword("yes")
	}
	return fixedKeyword("no")
}

func fixedSize(bytes int64) parameter {
	return fixed(strconv.FormatInt(bytes, 10), func(arg string) bool {
		n, err := parseMemory(arg)
		return err == nil && n == bytes
	})
}

func fixedMode(mode fs.FileMode) parameter {
	return fixed(strconv.FormatUint(uint64(mode), 8), func(arg string) bool {
		n, err := strconv.ParseUint(arg, 8, 32)
		return err == nil && n == uint64(mode)
	})
}

// fixedFlag returns the parameter for one of [Config.Settings]: a number, a duration or else a text.
func fixedFlag(value string) parameter {
	n, err := command.ParseInt(value)
	if err == nil {
		return fixedSize(n)
	}
	duration, err := time.ParseDuration(value)
	if err != nil {
		return fixedText(value)
	}
	return fixed(value, func(arg string) bool {
		d, err := time.ParseDuration(arg)
		return err == nil && d == duration
	})
}

// tunable returns a parameter that can be set to any integer in a range.
func tunable(variable *atomic.Int64, least, most int64) parameter {
	return parameter{strconv.FormatInt(variable.Load(), 10), func(arg string) (func(), error) {
		n, err := command.ParseInt(arg)
		switch {
		case err != nil:
			return nil, errNotInteger
		case n < least || n > most:
			return nil, fmt.Errorf("argument must be between %d and %d inclusive", least, most)
		}
		return func() { variable.Store(n) }, nil
	}}
}

// memoryUnits are Redis's: 1k is 1,000 bytes, and 1kb is 1,024.
var memoryUnits = map[string]int64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

// parseMemory returns the bytes of a size as Redis spells it, such as 32mb.
func parseMemory(arg string) (int64, error) {
	unit := strings.TrimLeft(arg, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(arg, unit), 10, 64)
	scale, known := memoryUnits[strings.ToLower(unit)]
	if err != nil || !known || n > math.MaxInt64/scale {
		return 0, errNotMemory
	}
	return n * scale, nil
}
