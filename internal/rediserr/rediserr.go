// Package rediserr classifies the errors that go-redis returns, for the tools that talk to a Redis,
// Valkey or Tenure server.
//
// A server describes a failure only in text, and gives several different failures the same code, ERR.
// [KindOf] is the one place that reads that text, so that its callers can switch on a type.
package rediserr

import (
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A Reply is an error reply that was read without go-redis. [KindOf] classifies it too.
type Reply string

func (r Reply) Error() string { return string(r) }

// RedisError implements [redis.Error].
func (Reply) RedisError() {}

// A Kind says why a command failed.
type Kind int

// The kinds that the tools act on.
const (
	None    Kind = iota // the error is nil
	NoReply             // the connection failed or timed out, so the command may or may not have run
	Other               // an error reply of none of the kinds below

	NoAuth         // the connection has not logged in
	WrongPass      // the user or the password is wrong
	CommandDenied  // the user may not run the command
	KeyDenied      // the user may not access one of the command's keys or channels
	UnknownCommand // the server does not have the command
	WrongType      // the key holds another type
	NoSuchKey      // the command needs a key that does not exist
	NoGroup        // the stream has no such consumer group
	ExecAbort      // the transaction was discarded, because one of its commands was refused
	WrongArity     // the command has too few or too many arguments
	Syntax         // the command has an option that the server does not know
	NoDatabase     // the server has no database of that number
	Redirected     // another node of the Redis Cluster has the key's slot
	OutOfMemory    // the command was refused, because the data is at maxmemory
	Unavailable    // the server is loading, is busy, or has no leader or master, and the command did not run

	// Only Tenure gives these.
	NeedsUpgrade // the command is withheld until every member has been upgraded
	Uncertain    // the command may have been applied
	NotEmpty     // a restore was refused, because the cluster holds keys
	HasLibrary   // a restore was refused, because it would remove or change a library of functions
	Early        // a restore was refused, because the backup is from later than the cluster's time

	// Only Tenure's IMPORT gives these, and NotEmpty.
	OtherSource   // the cluster follows another source
	NotFollowing  // the cluster does not follow, or another run has taken over
	OutOfSequence // a transaction does not come next after the latest one that was applied
	Diverged      // a command of the source failed, so the copy is no longer true
	NotReady      // the cut-over cannot be finished
)

var kindsByCode = map[string]Kind{
	"NOAUTH": NoAuth, "WRONGPASS": WrongPass, "NOPERM": CommandDenied,
	"WRONGTYPE": WrongType, "NOGROUP": NoGroup, "EXECABORT": ExecAbort,
	"UNCERTAIN": Uncertain, "NOTEMPTY": NotEmpty, "HASLIBRARY": HasLibrary, "EARLY": Early,
	"OOM": OutOfMemory, "CLUSTERDOWN": Unavailable, "LOADING": Unavailable,
	"NOMASTERLINK": Unavailable, "MASTERDOWN": Unavailable, "BUSY": Unavailable,
	"MOVED": Redirected, "ASK": Redirected,
	"OTHERSOURCE": OtherSource, "NOTFOLLOWING": NotFollowing, "SEQUENCE": OutOfSequence, "DIVERGED": Diverged, "NOTREADY": NotReady,
}

// KindOf classifies err, which may wrap an error from go-redis.
func KindOf(err error) Kind {
	if err == nil {
		return None
	}
	reply, isReply := errors.AsType[redis.Error](err)
	if !isReply {
		return NoReply
	}
	text := strings.TrimPrefix(reply.Error(), "ERR ")
	code, message, _ := strings.Cut(text, " ")
	kind, hasCode := kindsByCode[code]
	switch {
	case kind == CommandDenied && strings.Contains(message, "permissions to access"):
		return KeyDenied
	case hasCode:
		return kind
	case strings.HasPrefix(text, "unknown command"):
		return UnknownCommand
	case strings.HasPrefix(text, "max number of clients"):
		return Unavailable
	case strings.HasPrefix(text, "wrong number of arguments"):
		return WrongArity
	case text == "syntax error":
		return Syntax
	case strings.HasPrefix(text, "DB index is out of range"), strings.HasPrefix(text, "SELECT is not allowed"):
		return NoDatabase
	case strings.HasPrefix(text, "no such key"):
		return NoSuchKey
	case strings.Contains(text, "needs cluster version"):
		return NeedsUpgrade
	}
	return Other
}

// Denied reports whether the server's ACL refused the command, for either reason.
func (k Kind) Denied() bool { return k == CommandDenied || k == KeyDenied }

// IsBusy reports whether err has the code BUSY. Unlike the rest of [Unavailable], that comes from a server
// that is in good order, so another node would do no better.
func IsBusy(err error) bool {
	reply, isReply := errors.AsType[redis.Error](err)
	return isReply && strings.HasPrefix(reply.Error(), "BUSY ")
}
