package events

import (
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// Event publishes a keyspace event, if its class is on. The elements go to the subkey channels.
func (j *Journal) Event(class Classes, event string, db int, key string, elements []string) {
	j.flush()
	on := j.classes
	if on&class == 0 {
		return
	}
	at := "@" + strconv.Itoa(db) + "__:"
	if on&onKeyspace != 0 {
		j.Publish(Message{Channel: "__keyspace" + at + key, Payload: event})
	}
	if on&onKeyevent != 0 {
		j.Publish(Message{Channel: "__keyevent" + at + event, Payload: key})
	}
	if on&onSubkeys != 0 && len(elements) > 0 {
		j.subkeyEvent(event, at, key, elements)
	}
}

func (j *Journal) subkeyEvent(event, at, key string, elements []string) {
	on, list := j.classes, withLengths(elements...)
	if on&onSubkeyspace != 0 {
		j.Publish(Message{Channel: "__subkeyspace" + at + key, Payload: event + "|" + list})
	}
	if on&onSubkeyevent != 0 {
		j.Publish(Message{Channel: "__subkeyevent" + at + event, Payload: withLengths(key) + "|" + list})
	}
	// A line feed ends the key in these channels' names, so Redis skips a key that has one.
	if on&onSubkeyspaceItem != 0 && !strings.Contains(key, "\n") && j.afford(len(elements)-1, len(key)) {
		for _, name := range elements {
			j.Publish(Message{Channel: "__subkeyspaceitem" + at + key + "\n" + name, Payload: event})
		}
	}
	if on&onSubkeyspaceEvent != 0 {
		j.Publish(Message{Channel: "__subkeyspaceevent" + at + event + "|" + key, Payload: list})
	}
}

// withLengths writes names as "1:a,2:bc".
func withLengths(names ...string) string {
	var b []byte
	for i, name := range names {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(strconv.AppendInt(b, int64(len(name)), 10), ':'), name...)
	}
	return string(b)
}

// Emptied is Event for a command that removed a key's last elements. The event "del" follows.
func (j *Journal) Emptied(class Classes, event string, db int, key string, elements []string) {
	if j.run.isOf(db, key) {
		j.run.last = false // the command left only overdue elements: one "del" is enough
	}
	j.Event(class, event, db, key, elements)
	j.Event(Generic, "del", db, key, nil)
}

// Overwritten announces that a value of one type replaced a value of another, or of the same.
// It does nothing if there was no old value.
func (j *Journal) Overwritten(db int, key string, was, is keyspace.Type) {
	if was == 0 {
		return
	}
	j.Event(overwritten, "overwritten", db, key, nil)
	if was != is {
		j.Event(typeChanged, "type_changed", db, key, nil)
	}
}

// NamesElements reports whether the events of a class have any use for the names of elements.
func (j *Journal) NamesElements(class Classes) bool {
	return j.classes&class != 0 && j.classes&onSubkeys != 0
}
