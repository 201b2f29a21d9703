package command

import "strings"

// A replyError is the text of an error reply, code first.
type replyError string

func (e replyError) Error() string { return string(e) }

// The errors that several families share, in Redis's words.
const (
	ErrSyntax     replyError = "ERR syntax error"
	ErrNotInteger replyError = "ERR value is not an integer or out of range"
	ErrDatabase   replyError = "ERR DB index is out of range"
	errOverflow   replyError = "ERR increment or decrement would overflow"
	ErrTooLong    replyError = "ERR string exceeds maximum allowed size (proto-max-bulk-len)"
)

// An ArityError is the reply to a wrong number of arguments. It holds the command's name.
type ArityError string

func (e ArityError) Error() string {
	return "ERR wrong number of arguments for '" + string(e) + "' command"
}

// errArity is the ArityError of the running command.
func (tx *Tx) errArity() error { return ArityError(tx.spec.Name) }

// maxExcerpt is the most bytes of a client's text that an error repeats.
const maxExcerpt = 128

// excerpt shortens a client's text for an error. As in Redis, a zero byte ends it.
func excerpt(s string, limit int) string {
	s, _, _ = strings.Cut(s[:min(len(s), limit)], "\x00")
	return s
}
