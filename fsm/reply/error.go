package reply

import (
	"errors"
	"fmt"
	"strings"
)

// A Code is the first word of an error reply. As in Redis, it is the part that programs act on.
type Code string

// The codes that Tenure itself acts on.
const (
	Generic     Code = "ERR"
	ClusterDown Code = "CLUSTERDOWN" // the command was not applied, and never will be
	Uncertain   Code = "UNCERTAIN"   // the command may have been applied
	NoAuth      Code = "NOAUTH"
	NoPerm      Code = "NOPERM"
	OutOfMemory Code = "OOM"
	ExecAbort   Code = "EXECABORT"
	Stale       Code = "STALE" // FENCED was given a token that does not hold the lease
	WrongType   Code = "WRONGTYPE"

	// A sharded cluster gives these.
	Moved     Code = "MOVED"     // another shard owns the slot
	CrossSlot Code = "CROSSSLOT" // the keys are in several slots
	Busy      Code = "BUSY"      // a shard cannot do this now, but may soon

	// IMPORT gives these.
	NotFollowing Code = "NOTFOLLOWING" // following mode is off, or belongs to another run of the tool
	OtherSource  Code = "OTHERSOURCE"  // the cluster follows another address
	Sequence     Code = "SEQUENCE"     // an earlier transaction has not been applied
	Diverged     Code = "DIVERGED"     // a write of the source has failed, so only a new copy can help
	NotReady     Code = "NOTREADY"     // the cut-over was refused
)

// An Error is a failure that a client is told about.
type Error struct {
	Code    Code
	Message string
}

// Errorf returns an Error with this code.
func (c Code) Errorf(format string, args ...any) error {
	return Error{c, fmt.Sprintf(format, args...)}
}

// Error returns the text of the error reply.
func (e Error) Error() string {
	if e.Message == "" {
		return string(e.Code)
	}
	return string(e.Code) + " " + e.Message
}

// ParseError reads the text of an error reply.
func ParseError(text string) Error {
	code, message, _ := strings.Cut(text, " ")
	return Error{Code(code), message}
}

// Cause returns the error for which a transaction was discarded, if e is an EXECABORT that gives one.
// Otherwise it returns e.
func (e Error) Cause() Error {
	cause, given := strings.CutPrefix(e.Message, "Transaction discarded because of: ")
	if e.Code != ExecAbort || !given {
		return e
	}
	return ParseError(cause)
}

// CodeOf returns the code of the Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	e, _ := errors.AsType[Error](err)
	return e.Code
}

// Code returns the code of an error reply, or "" for any other reply.
func (v Value) Code() Code {
	if !v.IsError() {
		return ""
	}
	return ParseError(v.Text).Code
}
