package inspect

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// maxFields are shown of one entry of a stream.
const maxFields = 100

// scanElements offers take the next names of a hash or a set. That returns how many it has added.
//
// A collection of a few hundred elements gives them all at once, whatever COUNT says. So the position
// has a cursor, and then how many names of that cursor's reply have been shown.
func (p *valuePage) scanElements(name string, options []string, take func(names []string) int) {
	p.fill(func(count int64) {
		cursor, shown, _ := strings.Cut(cmp.Or(p.position, "0"), "+")
		_, cursorErr := parsePosition(cursor)
		skipped, skipErr := parsePosition(shown)
		if cursor == "" || cursorErr != nil || skipErr != nil {
			p.fail(errCursor)
		}
		page, _ := p.ask(valuePart, name, append([]string{p.key, cursor, "count", fmt.Sprint(count)}, options...)...)
		items := page.item(1).items()
		items = items[min(skipped, uint64(len(items))):]
		var names []string
		for _, item := range items[:min(len(items), pageItems-len(p.result.Elements))] {
			names = append(names, item.text())
		}
		switch taken := take(names); {
		case taken < len(items):
			p.position = fmt.Sprint(cursor, "+", skipped+uint64(taken))
		case page.item(0).text() == "0":
			p.position = ""
		default:
			p.position = page.item(0).text()
		}
	})
}

func (p *valuePage) readHash() {
	p.scanElements("hscan", []string{"novalues"}, p.addFields)
	p.addDeadlines("h", "fields")
}

// addFields adds as many as fit in the page. It measures the values first, and fetches only those that it
// will show whole.
func (p *valuePage) addFields(fields []string) int {
	var lengths, values []request
	for bytes := p.bytes; len(lengths) < len(fields) && bytes < pageBytes; {
		field := fields[len(lengths)]
		lengths, bytes = append(lengths, p.queue("hstrlen", p.key, field)), bytes+len(p.key)+len(field)
	}
	p.flush()
	for bytes := p.bytes; len(values) < len(lengths) && bytes < pageBytes; {
		field, length := fields[len(values)], lengths[len(values)].value()
		var content request
		if !length.isNil() && length.integer() <= maxValueBytes {
			content, bytes = p.queue("hget", p.key, field), bytes+int(length.integer())
		}
		values = append(values, content)
	}
	for i, content := range values {
		p.addNamed(fields[i], Element{Value: p.fieldValue(lengths[i], content)})
		p.bytes += len(p.key)
	}
	return len(values)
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
	p.scanElements("sscan", nil, func(members []string) int {
		for _, member := range members {
			p.addNamed(member, Element{})
		}
		return len(members)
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
