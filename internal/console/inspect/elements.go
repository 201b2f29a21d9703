package inspect

import (
	"fmt"
	"math"
	"strings"
)

// maxFields are shown of one entry of a stream.
const maxFields = 100

// readHash measures each value first, and fetches only those that it will show whole.
func (p *valuePage) readHash() {
	p.fill(func(count int64) {
		fields := p.scanElements("hscan", count, "novalues")
		lengths, values := make([]request, len(fields)), make([]request, len(fields))
		for i, field := range fields {
			lengths[i] = p.queue("hstrlen", p.key, field.text())
		}
		p.flush()
		for i, field := range fields {
			length := lengths[i].value()
			if !length.isNil() && length.integer() <= maxValueBytes {
				values[i] = p.queue("hget", p.key, field.text())
			}
		}
		for i, field := range fields {
			p.addNamed(field.text(), Element{Value: p.fieldValue(lengths[i], values[i])})
		}
	})
	p.addDeadlines("h", "fields")
}

// fieldValue returns nil if neither request has succeeded. The second is zero if it was not sent.
func (p *valuePage) fieldValue(length, content request) *Text {
	if content.cmd != nil {
		v, ok := p.reply(content, valuePart)
		if ok {
			return p.text(v.text(), maxValueBytes)
		}
	}
	bytes, ok := p.reply(length, valuePart)
	if !ok {
		return nil
	}
	return &Text{Length: bytes.integer(), Cut: true}
}

func (p *valuePage) readSet() {
	p.fill(func(count int64) {
		for _, member := range p.scanElements("sscan", count) {
			p.addNamed(member.text(), Element{})
		}
	})
	p.addDeadlines("s", "members")
}

func (p *valuePage) readList() {
	p.fillByRank("lrange", nil, func(rank string, item value) {
		p.result.Elements = append(p.result.Elements, Element{ID: rank, Value: p.text(item.text(), maxValueBytes)})
	})
}

func (p *valuePage) readSortedSet() {
	p.fillByRank("zrange", []string{"withscores"}, func(rank string, item value) {
		p.addNamed(item.item(0).text(), Element{ID: rank, Score: item.item(1).score()})
	})
	p.addDeadlines("z", "members")
}

func (p *valuePage) fillByRank(name string, options []string, add func(rank string, item value)) {
	p.fill(func(count int64) {
		first := p.index()
		reply, _ := p.ask(valuePart, name, append([]string{p.key, fmt.Sprint(first), fmt.Sprint(first + count - 1)}, options...)...)
		items := reply.items()
		for i, item := range items {
			add(fmt.Sprint(first+int64(i)), item)
		}
		p.moveTo(first, first+int64(len(items)))
	})
}

// lastStreamID has no ID after it, so XRANGE refuses to begin there.
var lastStreamID = fmt.Sprintf("%d-%[1]d", uint64(math.MaxUint64))

// readStream takes for its position the ID of the last entry that has been shown.
func (p *valuePage) readStream() {
	fromStart := p.position == ""
	if !fromStart && !isStreamID(p.position) {
		p.fail(errCursor)
	}
	p.fill(func(count int64) {
		start := "-"
		if p.position != "" {
			start = "(" + p.position
		}
		reply, _ := p.ask(valuePart, "xrange", p.key, start, "+", "count", fmt.Sprint(count))
		entries := reply.items()
		for _, entry := range entries {
			p.position = entry.item(0).text()
			p.result.Elements = append(p.result.Elements, p.entry(p.position, entry.item(1).items()))
		}
		if int64(len(entries)) < count || p.position == lastStreamID || fromStart && int64(len(p.result.Elements)) >= p.result.Length {
			p.position = ""
		}
	})
	groups, _ := p.ask(part{"groups", "a stream's groups"}, "xinfo|groups", p.key)
	var more int
	p.result.Groups, more = groupsOf(groups, maxGroups)
	if more > 0 {
		p.result.Note = fmt.Sprintf("Only the first %d of its %d groups are shown.", maxGroups, maxGroups+more)
	}
}

func isStreamID(id string) bool {
	ms, sequence, _ := strings.Cut(id, "-")
	_, msErr := parsePosition(ms)
	_, sequenceErr := parsePosition(sequence)
	return ms != "" && sequence != "" && msErr == nil && sequenceErr == nil && id != lastStreamID
}

// entry shows the first fields of an entry, up to a page's worth.
func (p *valuePage) entry(id string, pairs []value) Element {
	e, start := Element{ID: id}, p.bytes
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		name, content := pairs[0].text(), pairs[1].text()
		if len(e.Fields) < maxFields && p.bytes-start < pageBytes {
			e.Fields = append(e.Fields, Field{textOf(name, maxNameBytes), textOf(content, maxValueBytes)})
		} else {
			e.MoreFields++
		}
		const framing = 16 // so that empty fields count too
		p.bytes += len(name) + len(content) + framing
	}
	return e
}
