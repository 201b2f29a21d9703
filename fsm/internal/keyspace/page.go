package keyspace

import (
	"slices"
	"sort"
	"strings"
)

// A page holds the entries of one leaf of a table. Short entries are packed into two arrays without
// pointers, which the garbage collector does not scan. They are changed in place, so what is read from
// them is copied.
type page struct {
	slots   []slot    // one for each entry, in order
	text    []byte    // the name, the value and any timers of each packed entry, in no order, and without gaps
	outside []outside // the other entries, in no order
}

// An outside is an entry that has a box, or is too long to be packed.
type outside struct {
	data                   pair
	box                    *box
	deadline, firstElement Deadline
}

const (
	// maxPacked is the most bytes of name and value that an entry may have to be packed.
	maxPacked = 255
	// A page is full with this many slots, or bytes of text. Larger pages need fewer nodes
	// above them, but take longer to copy after a fork.
	maxPageSlots, maxPageText = 64, 3 << 10
)

func (ent *entry) fitsInPage() bool {
	return ent.box == nil && len(ent.key)+ent.storedLen() <= maxPacked
}

// storedLen is the length of what a page holds as the entry's value.
func (ent *entry) storedLen() int { return len(ent.short) + len(ent.packedTimers) }

// pair copies the name and the stored value of an entry that is not packed.
func (ent *entry) pair() pair { return newPair(ent.key, ent.short+string(ent.packedTimers)) }

// setStored fills in the entry from what its slot holds as its value.
func (ent *entry) setStored(s *slot, value string) {
	end := len(value) - s.timersLen()
	ent.short, ent.packedTimers, ent.found = value[:end], packedTimers(value[end:]), true
}

// fill returns how full the page is, in percent.
func (p *page) fill() int { return max(100*len(p.slots)/maxPageSlots, 100*len(p.text)/maxPageText) }

func (p *page) clone() page {
	return page{cloneSlots(p.slots), append(newText(len(p.text)), p.text...), slices.Clone(p.outside)}
}

// packed returns the name and the value of a packed entry, until the page next changes.
func (p *page) packed(s *slot) []byte {
	return p.text[s.offset():][:int(s.nameLen)+int(s.valueLen)]
}

// entry returns a copy of entry i, without a route.
func (p *page) entry(i int) entry {
	s := &p.slots[i]
	ent := entry{spot: spot{pos: s.pos}}
	if s.isOutside() {
		p.outside[s.offset()].read(s, &ent)
		return ent
	}
	text := string(p.packed(s))
	ent.deadline, ent.key = s.end, text[:s.nameLen]
	ent.setStored(s, text[s.nameLen:])
	return ent
}

// readNamed fills in entry i for a caller that has its spot and its name, which then need not be copied.
func (p *page) readNamed(i int, name string, ent *entry) {
	s := &p.slots[i]
	if s.isOutside() {
		p.outside[s.offset()].read(s, ent)
		return
	}
	ent.deadline, ent.key = s.end, name
	ent.setStored(s, string(p.packed(s)[s.nameLen:]))
}

func (o *outside) read(s *slot, ent *entry) {
	name, value := o.data.split()
	ent.key, ent.deadline, ent.box = name, o.deadline, o.box
	ent.setStored(s, value)
}

// name returns a copy of the name of entry i.
func (p *page) name(i int) string {
	s := &p.slots[i]
	if s.isOutside() {
		return p.outside[s.offset()].data.name()
	}
	return string(p.packed(s)[:s.nameLen])
}

func (p *page) dues(i int) dues {
	s := &p.slots[i]
	if s.isOutside() {
		return dues{s.end, p.outside[s.offset()].firstElement}
	}
	return dues{s.end, Never}
}

// compareName compares the name of entry i with another, as strings.Compare does.
func (p *page) compareName(i int, name string) int {
	s := &p.slots[i]
	if s.isOutside() {
		return strings.Compare(p.outside[s.offset()].data.name(), name)
	}
	switch held := p.packed(s)[:s.nameLen]; {
	case string(held) == name:
		return 0
	case string(held) < name:
		return -1
	}
	return 1
}

// seek counts the entries that come before a position. It starts from a guess.
func (p *page) seek(pos uint64, i int) int {
	for i > 0 && p.slots[i-1].pos >= pos {
		i--
	}
	for i < len(p.slots) && p.slots[i].pos < pos {
		i++
	}
	return i
}

// search finds a name at its position, or where it belongs. It starts from a guess.
func (p *page) search(pos uint64, name string, guess int) (i int, found bool) {
	i = p.seek(pos, guess)
	if i == len(p.slots) || p.slots[i].pos != pos {
		return i, false
	}
	if order := p.compareName(i, name); order >= 0 {
		return i, order == 0
	}
	// Other names have this position too.
	next := i + 1
	i, found = sort.Find(len(p.slots)-next, func(j int) int {
		if p.slots[next+j].pos != pos {
			return -1
		}
		return -p.compareName(next+j, name)
	})
	return next + i, found
}

// insert adds an entry at index i. It copies the name and the short value. If it does not pack them, it gives
// ent the stored name, which later lookups return: strings that share their bytes compare at once.
func (p *page) insert(i int, ent *entry, due dues) {
	s := slot{pos: ent.pos, end: due[byEnd], use: uint32(ent.use)}
	s.setHasTimers(ent.hasTimers())
	if ent.fitsInPage() {
		s.setOffset(len(p.text))
		s.nameLen, s.valueLen = uint8(len(ent.key)), uint8(ent.storedLen())
		p.appendText(ent)
	} else {
		s.where |= outsideBit
		s.setOffset(len(p.outside))
		p.outside = append(withRoom(p.outside, 1), outside{ent.pair(), ent.box, ent.deadline, due[byFirstElement]})
		ent.key = p.outside[s.offset()].data.name()
	}
	p.slots = insertCompact(p.slots, i, s)
}

// replace overwrites entry i with another of the same name. The record of its use stays.
func (p *page) replace(i int, ent *entry, due dues) {
	s := &p.slots[i]
	switch fits := ent.fitsInPage(); {
	case fits && !s.isOutside() && int(s.valueLen) == ent.storedLen():
		s.end = due[byEnd]
		s.setHasTimers(ent.hasTimers())
		value := p.packed(s)[s.nameLen:]
		copy(value[copy(value, ent.short):], ent.packedTimers)
	case !fits && s.isOutside():
		o := &p.outside[s.offset()]
		var old entry
		o.read(s, &old)
		if old.short != ent.short || old.packedTimers != ent.packedTimers {
			o.data = ent.pair()
			s.setHasTimers(ent.hasTimers())
		}
		s.end, o.box, o.deadline, o.firstElement = due[byEnd], ent.box, ent.deadline, due[byFirstElement]
	default:
		ent.use = s.lastUse()
		p.remove(i)
		p.insert(i, ent, due)
	}
}

// remove deletes entry i, and closes the gap that it leaves.
func (p *page) remove(i int) {
	gone, size := p.slots[i], 1
	if gone.isOutside() {
		p.outside = deleteCompact(p.outside, gone.offset(), gone.offset()+size)
	} else {
		size = len(p.packed(&gone))
		p.deleteText(gone.offset(), gone.offset()+size)
	}
	p.slots = deleteCompact(p.slots, i, i+1)
	for j := range p.slots {
		if s := &p.slots[j]; s.isOutside() == gone.isOutside() && s.offset() > gone.offset() {
			s.setOffset(s.offset() - size)
		}
	}
}

// A run is some consecutive entries of a page.
type run struct {
	page     *page
	from, to int
}

func (p *page) whole() run { return run{p, 0, len(p.slots)} }

// joinRuns copies entries into a new page.
func joinRuns(runs ...run) page {
	var slots, text, outsides int
	for _, r := range runs {
		slots += r.to - r.from
		for i := r.from; i < r.to; i++ {
			s := &r.page.slots[i]
			text += int(s.nameLen) + int(s.valueLen)
			if s.isOutside() {
				outsides++
			}
		}
	}
	p := page{slices.Grow([]slot(nil), slots), newText(text), slices.Grow([]outside(nil), outsides)}
	for _, r := range runs {
		for i := r.from; i < r.to; i++ {
			s := r.page.slots[i].clone()
			offset := len(p.text)
			if s.isOutside() {
				offset, p.outside = len(p.outside), append(p.outside, r.page.outside[s.offset()])
			} else {
				p.text = append(p.text, r.page.packed(&s)...)
			}
			s.setOffset(offset)
			p.slots = append(p.slots, s)
		}
	}
	return p
}
