package events

import (
	"errors"
	"strings"
)

// Classes is a set of the classes of keyspace events, and of the channels that
// carry them. The numbers are part of the snapshot format.
type Classes uint64

// The classes that handlers name are exported.
const (
	onKeyspace Classes = 1 << iota
	onKeyevent
	Generic
	String
	List
	Set
	Hash
	SortedSet
	expired
	New
	overwritten
	typeChanged
	onSubkeyspace
	onSubkeyevent
	onSubkeyspaceItem
	onSubkeyspaceEvent
	evicted
	Stream

	// Nothing that Tenure does is about a module or an array, so those classes are rightly silent.
	module
	array
)

const (
	all = Generic | String | List | Set | Hash | SortedSet |
		expired | evicted | Stream | module | array
	onSubkeys = onSubkeyspace | onSubkeyevent | onSubkeyspaceItem | onSubkeyspaceEvent
)

// eventLetters is in the order in which Redis writes them.
var eventLetters = [...]struct {
	letter  byte
	classes Classes
}{
	{'A', all},
	{'g', Generic},
	{'$', String},
	{'l', List},
	{'s', Set},
	{'h', Hash},
	{'z', SortedSet},
	{'x', expired},
	{'e', evicted},
	{'t', Stream},
	{'d', module},
	{'a', array},
	{'n', New},
	{'o', overwritten},
	{'c', typeChanged},
	{'K', onKeyspace},
	{'E', onKeyevent},
	{'S', onSubkeyspace},
	{'T', onSubkeyevent},
	{'I', onSubkeyspaceItem},
	{'V', onSubkeyspaceEvent},
}

// String gives the letters as Redis does, which beside A leaves out n, o and c.
func (c Classes) String() string {
	if c&all == all {
		c &^= New | overwritten | typeChanged
	}
	var letters []byte
	for _, l := range eventLetters {
		if c&l.classes == l.classes {
			letters, c = append(letters, l.letter), c&^l.classes
		}
	}
	return string(letters)
}

// The errors of ParseClasses. They end the reply to CONFIG SET.
var (
	errLetter  = errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
	errKeyMiss = errors.New("Tenure has no key-miss events ('m'), as reads do not go through its log")
)

// ParseClasses reads the value of notify-keyspace-events. As in Redis, a zero byte ends it.
func ParseClasses(letters string) (on Classes, err error) {
	letters, _, _ = strings.Cut(letters, "\x00")
	for _, letter := range []byte(letters) {
		named := classesOf(letter)
		switch {
		case letter == 'm':
			err = errKeyMiss // unless a later letter is invalid
		case named == 0:
			return 0, errLetter
		}
		on |= named
	}
	return on, err
}

// classesOf returns what a letter stands for, or 0.
func classesOf(letter byte) Classes {
	for _, l := range eventLetters {
		if l.letter == letter {
			return l.classes
		}
	}
	return 0
}
