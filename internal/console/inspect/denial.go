package inspect

import (
	"errors"
	"slices"
)

// ErrQuery is wrapped by the error for a query that is not valid.
var ErrQuery = errors.New("bad query")

// A Denial says that a part of a result is absent because the user lacks a right.
type Denial struct {
	// Part is the JSON name of what is absent, such as "members" or "bytes".
	Part string `json:"part"`
	// Right is the ACL rule that would grant it, such as "+member|list" or "%R~*".
	Right string `json:"right"`
	// Message says both in a sentence.
	Message string `json:"message"`
}

// A refusal is the error for a query of which the user may see nothing. It wraps the node's NOPERM, which
// names no right.
type refusal struct {
	needed string
	noperm error
}

func (r refusal) Error() string { return "This user needs " + r.needed + "." }
func (r refusal) Unwrap() error { return r.noperm }

// A part is one that a result can lack.
type part struct {
	name        string // in JSON
	description string // completes "To see …"
}

// readAllKeys is named for any key that is denied, as a narrower rule would give away its name.
const readAllKeys = "%R~*"

// denials has each part and right once.
type denials []Denial

func (d *denials) add(p part, right string) {
	if slices.ContainsFunc(*d, func(known Denial) bool { return known.Part == p.name && known.Right == right }) {
		return
	}
	needed := "the right " + right
	if right == readAllKeys {
		needed = "the right to read more keys, such as " + right
	}
	*d = append(*d, Denial{p.name, right, "To see " + p.description + ", this user needs " + needed + "."})
}
