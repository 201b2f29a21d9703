package resp

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/reply"
)

// A script can make up any error, so only so many codes, of up to so many bytes, are told apart.
const (
	MaxErrorCodes = 128
	maxCodeLength = 31
)

// ErrorCounts counts error replies by their codes. It is safe for concurrent use, and locks only to
// add a code.
type ErrorCounts struct {
	adding sync.Mutex
	byCode atomic.Pointer[map[string]*atomic.Int64] // never changed in place
	others atomic.Int64                             // whose codes came after the first MaxErrorCodes

	outOfMemory atomic.Int64
}

// add counts an error, given its text. A nil ErrorCounts ignores it.
func (c *ErrorCounts) add(text string) {
	if c == nil {
		return
	}
	if reply.ParseError(text).Cause().Code == reply.OutOfMemory {
		c.outOfMemory.Add(1)
	}
	code := codeOf(text)
	codes := c.codes()
	switch {
	case codes[code] != nil:
		codes[code].Add(1)
	case len(codes) == MaxErrorCodes:
		c.others.Add(1)
	default:
		c.addCode(code).Add(1)
	}
}

// codeOf returns the first word of an error, or ERR if that is no code. It replaces what could not be
// part of a field's name in INFO.
func codeOf(text string) string {
	code, _, isWord := strings.Cut(text[:min(len(text), maxCodeLength+1)], " ")
	if !isWord || code == "" {
		return "ERR"
	}
	return asFieldName.Replace(code)
}

// asFieldName works on bytes, and so keeps a code that is not UTF-8 as it is.
var asFieldName = strings.NewReplacer(":", "_", "#", "_", "\r", "_", "\n", "_")

func (c *ErrorCounts) codes() map[string]*atomic.Int64 {
	if codes := c.byCode.Load(); codes != nil {
		return *codes
	}
	return nil
}

// addCode returns the counter for a code that had none a moment ago.
func (c *ErrorCounts) addCode(code string) *atomic.Int64 {
	c.adding.Lock()
	defer c.adding.Unlock()
	old := c.codes()
	switch {
	case old[code] != nil:
		return old[code]
	case len(old) == MaxErrorCodes:
		return &c.others
	}
	codes := map[string]*atomic.Int64{strings.Clone(code): new(atomic.Int64)}
	maps.Copy(codes, old)
	c.byCode.Store(&codes)
	return codes[code]
}

// Counts returns the count of each code, and of all errors.
func (c *ErrorCounts) Counts() (byCode map[string]int64, total int64) {
	byCode, total = map[string]int64{}, c.others.Load()
	for code, count := range c.codes() {
		byCode[code] = count.Load()
		total += byCode[code]
	}
	return byCode, total
}

// OutOfMemory counts the OOM errors, and the transactions that were discarded for one. Reset leaves it alone.
func (c *ErrorCounts) OutOfMemory() int64 { return c.outOfMemory.Load() }

// Reset forgets the counts and the codes.
func (c *ErrorCounts) Reset() {
	c.adding.Lock()
	defer c.adding.Unlock()
	c.byCode.Store(nil)
	c.others.Store(0)
}
