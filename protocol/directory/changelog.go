package directory

import "github.com/tidwall/btree"

// A changeLog holds the last change to each topic, by version. The same lookup thus serves a
// reader that starts from nothing and one that is a single change behind.
//
// A topic that has lost its last subscriber stays until the readers know of that. It counts
// toward MaxBytes meanwhile, which is why no reader's copy can pass that limit either.
type changeLog struct {
	version  uint64 // of the latest change
	versions map[Topic]uint64
	changes  btree.Map[uint64, Change]
	ended    btree.Set[uint64] // the versions of the changes that left no subscriber
	trimmed  uint64            // the latest of those that has been discarded
	bytes    int               // the sizes of the topics
}

func (l *changeLog) last(t Topic) (_ Change, logged bool) { return l.changes.Get(l.versions[t]) }

func (l *changeLog) append(c Change) {
	l.discard(l.versions[c.Topic])
	l.version++
	l.versions[c.Topic] = l.version
	l.changes.Set(l.version, c)
	l.bytes += c.Topic.size()
	if c.Subscribers == 0 {
		l.ended.Insert(l.version)
	}
}

func (l *changeLog) discard(version uint64) {
	c, logged := l.changes.Delete(version)
	if logged {
		delete(l.versions, c.Topic)
		l.ended.Delete(version)
		l.bytes -= c.Topic.size()
	}
}

// trim discards the topics that had ended by a version.
func (l *changeLog) trim(known uint64) {
	for {
		oldest, found := l.ended.Min()
		if !found || oldest > known {
			return
		}
		l.discard(oldest)
		l.trimmed = oldest
	}
}

// after returns as many of the changes after a version as fit in one Update, and the version to
// which they bring a reader.
func (l *changeLog) after(version uint64) (changes []Change, reached uint64) {
	bytes, reached := 0, l.version
	l.changes.Ascend(version+1, func(next uint64, c Change) bool {
		if bytes >= maxUpdateBytes {
			reached = next - 1
			return false
		}
		changes, bytes = append(changes, c), bytes+c.Topic.size()
		return true
	})
	return changes, reached
}
