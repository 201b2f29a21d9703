package inspect

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tenuredb/tenure/internal/rediserr"
)

const (
	stringPageBytes = 16 << 10
	// A page of elements ends once it has taken pageBytes. Up to maxValueBytes of one value are shown.
	pageBytes     = 256 << 10
	maxValueBytes = 64 << 10
)

var valuePart = part{"value", "a key's value"}

// A valueReader knows one type of key.
type valueReader struct {
	length     string // the command that measures it, if any
	mayBeEmpty bool
	read       func(*valuePage)
}

// valueReaders has every type that TYPE can name.
var valueReaders = map[string]valueReader{
	"string": {"strlen", true, (*valuePage).readString},
	"hash":   {"hlen", false, (*valuePage).readHash},
	"list":   {"llen", false, (*valuePage).readList},
	"set":    {"scard", false, (*valuePage).readSet},
	"zset":   {"zcard", false, (*valuePage).readSortedSet},
	"stream": {"xlen", true, (*valuePage).readStream},
	"lease":  {"", true, (*valuePage).readLease},
	"once":   {"", true, (*valuePage).readOnce},
}

// A valuePage adds one page of a value to the result that describes its key.
type valuePage struct {
	*reader
	key    string
	result *KeyResult
	// position is where to read next. It is empty at the start, and again after the end.
	position string
	// bytes counts what has been sent and fetched. names has the whole name of each element.
	bytes int
	names []string
}

func (p *valuePage) read() {
	kind, known := valueReaders[p.result.Type]
	if !known {
		return
	}
	if kind.length != "" {
		length, ok := p.ask(valuePart, kind.length, p.key)
		p.result.Length = length.integer()
		if ok && p.result.Length == 0 && !kind.mayBeEmpty {
			p.changed = true
		}
	}
	kind.read(p)
	if p.position != "" {
		p.result.Cursor = p.result.Type + ":" + p.position
	}
	again := p.queue("type", p.key)
	if p.outcome(again) == rediserr.None && again.value().text() != p.result.Type {
		p.changed = true
	}
}

// index returns the position as an offset or a rank.
func (p *valuePage) index() int64 {
	n, err := parsePosition(p.position)
	if err != nil || n > math.MaxInt64/2 {
		p.fail(errCursor)
		return 0
	}
	return int64(n)
}

// moveTo sets the position to an offset or a rank, unless nothing was read or nothing is left.
func (p *valuePage) moveTo(from, to int64) {
	p.position = ""
	if from < to && to < p.result.Length {
		p.position = strconv.FormatInt(to, 10)
	}
}

func (p *valuePage) readString() {
	offset := p.index()
	reply, ok := p.ask(valuePart, "getrange", p.key, fmt.Sprint(offset), fmt.Sprint(offset+stringPageBytes-1))
	text := reply.text()
	if offset+int64(len(text)) < p.result.Length {
		text = wholeRunes(text)
	}
	p.moveTo(offset, offset+int64(len(text)))
	if ok {
		p.result.String, p.result.Offset = new(textOf(text, stringPageBytes)), offset
	}
}

func (p *valuePage) readLease() {
	p.position = ""
	if held := p.leases([]string{p.key}, valuePart); len(held) == 1 {
		p.result.Lease = &held[0]
	}
}

func (p *valuePage) readOnce() {
	p.position = ""
	p.result.Note = "This is a record of ONCE. Only a repeat of its request can get the reply that it holds."
}

// fill calls fetch for more elements until the page is full, or the position is empty.
//
// No command limits the bytes of the elements that it returns. So unless the whole key would fit in a
// page, they are fetched one at a time, and a page is never more than one element too large.
func (p *valuePage) fill(fetch func(count int64)) {
	count := int64(1)
	if p.result.Bytes > 0 && p.result.Bytes <= pageBytes {
		count = pageItems
	}
	for asked := int64(0); asked < pageItems && len(p.result.Elements) < pageItems && p.bytes < pageBytes; asked += count {
		fetch(count)
		p.bytes += len(p.key)
		if p.position == "" {
			return
		}
	}
}

// text counts a string that has been fetched, and shows up to limit bytes of it.
func (p *valuePage) text(s string, limit int) *Text {
	p.bytes += len(s)
	return new(textOf(s, limit))
}

// addNamed adds a field or a member.
func (p *valuePage) addNamed(name string, e Element) {
	e.Name = p.text(name, maxNameBytes)
	p.names, p.result.Elements = append(p.names, name), append(p.result.Elements, e)
}

// addDeadlines gives each named element its deadline, and drops those that have gone meanwhile. family
// is the letter that begins the type's commands, and keyword comes before the names.
func (p *valuePage) addDeadlines(family, keyword string) {
	if len(p.names) == 0 {
		return
	}
	deadlines, _ := p.ask(deadlinePart, family+"pexpiretime", append([]string{p.key, keyword, strconv.Itoa(len(p.names))}, p.names...)...)
	var alive []Element
	timed := -1
	for i, e := range p.result.Elements {
		e.Deadline = deadlines.item(i).deadline()
		if e.Deadline > 0 {
			timed = i
		}
		if deadlines.item(i).integer() != -2 {
			alive = append(alive, e)
		}
	}
	p.result.Elements = alive
	if timed >= 0 {
		p.learnTime(family, p.key, keyword, "1", p.names[timed])
	}
}
