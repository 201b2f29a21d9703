package protocol

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/number"
)

// errImmutable ends the reply to CONFIG SET, after the name of the parameter.
var errImmutable = errors.New("can't set immutable config")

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
		n, err := number.ParseBytes(arg)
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
		n, err := number.ParseSetting(arg, least, most)
		if err != nil {
			return nil, err
		}
		return func() { variable.Store(n) }, nil
	}}
}
