package mailbox

import "github.com/tenuredb/tenure/protocol/internal/budget"

// NewBody returns the Body for letters that share that many bytes of text.
func NewBody(text int) *budget.Shared {
	const overhead = 64
	return budget.NewShared(overhead + text)
}
