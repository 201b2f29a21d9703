package compare

import (
	"github.com/zeebo/xxh3"

	"github.com/tenuredb/tenure/internal/importer"
)

// A sight is what one side showed of one aspect of a key, or of one element, at one look.
type sight struct {
	kind string // the key's type, or absent
	digest
	deadline int64  // if that is compared; 0 for none
	end      int64  // when the key or the element expires; 0 for never
	score    string // of a sorted set's member, for the report
	blurred  bool   // the key changed while it was being read
}

// A side is what the rules need to know of the source or the target.
type side interface {
	// HasPassed reports whether a deadline has passed by that side's clock.
	HasPassed(deadline int64) bool
	HasRedis6() bool
}

// rules say what counts as equal.
type rules struct {
	source, target         side
	tolerance              int64 // between two deadlines, in milliseconds
	withoutMemberDeadlines bool  // as the source is a Redis replica of the target
	followed               bool  // the target got its data as a replica of the source
}

// same reports whether two sights show the same thing.
func (r *rules) same(a, b sight) bool {
	apart := max(a.deadline, b.deadline) - min(a.deadline, b.deadline)
	return !a.blurred && !b.blurred && a.kind == b.kind && a.digest == b.digest &&
		(a.deadline == 0) == (b.deadline == 0) && apart <= r.tolerance
}

// agree is like same, but also accepts that a side lacks what has expired by its own clock.
func (r *rules) agree(source, target sight) bool {
	return r.same(source, target) ||
		target.kind == absent && source.end != 0 && r.target.HasPassed(source.end) ||
		source.kind == absent && target.end != 0 && r.source.HasPassed(target.end)
}

// disagreements returns the aspects in which two summaries disagree. If the types do, it returns only that.
func (r *rules) disagreements(source, target *summary) (aspects []aspect) {
	check := func(a aspect) {
		if !r.agree(source.sight(a), target.sight(a)) {
			aspects = append(aspects, a)
		}
	}
	check(keyType)
	if source.kind() != target.kind() {
		return aspects
	}
	check(keyDeadline)
	if source.kind() != "stream" {
		check(contents)
		return aspects
	}
	for part := importer.Entries; part < importer.Parts; part++ {
		isCounter := part == importer.Counters || part == importer.GroupCounters
		if !isCounter || !r.source.HasRedis6() {
			check(aspect(part))
		}
	}
	return aspects
}

// excuses reports whether a suspect differs as it may on any replica of a Redis. Redis tells its replicas neither
// of a consumer that XCLAIM or XAUTOCLAIM creates without giving it an entry, nor of a consumer's reading
// its pending entries again. Some releases do not tell them a group's entries-read either.
func (r *rules) excuses(s *suspect) bool {
	part := importer.Part(s.aspect)
	return r.followed && s.source.latest.kind == s.target.latest.kind &&
		(part == importer.Consumers || part == importer.Deliveries || part == importer.GroupCounters)
}

// normalize gives an element of a key of that type the form in which it is compared.
func (r *rules) normalize(kind string, e importer.Element) importer.Element {
	if kind == "zset" {
		e.Value = shortestScore(e.Value)
	}
	if r.withoutMemberDeadlines && kind != "hash" {
		e.Deadline = 0
	}
	return e
}

// elementSight returns what an answer of LookUp shows of one element.
func (r *rules) elementSight(kind string, found map[string]importer.Element, name string) sight {
	e, ok := found[name]
	if !ok {
		return sight{kind: absent}
	}
	return r.sightOf(kind, e)
}

func (r *rules) sightOf(kind string, e importer.Element) sight {
	normal := r.normalize(kind, e)
	v := sight{kind: kind, digest: digest{xxh3.HashString(normal.Value), len(normal.Value)}, deadline: normal.Deadline, end: e.Deadline}
	if kind == "zset" {
		v.score = normal.Value
	}
	return v
}
