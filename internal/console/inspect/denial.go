package inspect

import "errors"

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
