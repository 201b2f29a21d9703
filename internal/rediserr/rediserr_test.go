package rediserr

import (
	"fmt"
	"io"
	"testing"

	"github.com/tenuredb/tenure/internal/redistest"
)

// errorReply is a redis.Error.
type errorReply string

func (e errorReply) Error() string { return string(e) }
func (errorReply) RedisError()     {}

func TestOnlyAReplyIsClassifiedByItsText(t *testing.T) {
	for err, want := range map[error]Kind{
		nil:                                  None,
		io.EOF:                               NoReply,
		fmt.Errorf("UNCERTAIN: %w", io.EOF):  NoReply,
		errorReply("ERR syntax error"):       Syntax,
		errorReply("ERR invalid cursor"):     Other,
		errorReply("UNCERTAIN it timed out"): Uncertain,
		fmt.Errorf("committing: %w", errorReply("NOTEMPTY it has keys")): NotEmpty,
	} {
		if got := KindOf(err); got != want {
			t.Errorf("%v: got kind %d, want %d", err, got, want)
		}
	}
}

func TestTheRepliesOfRedisAreRecognised(t *testing.T) {
	conn := redistest.Start(t).Conn()
	defer conn.Close()
	for _, step := range []struct {
		args []any
		want Kind
	}{
		{[]any{"NOSUCHCOMMAND"}, UnknownCommand},
		{[]any{"RENAME", "k", "other"}, NoSuchKey},
		{[]any{"XADD", "k", "*", "f", "v"}, None},
		{[]any{"GET", "k"}, WrongType},
		{[]any{"XPENDING", "k", "g"}, NoGroup},
		{[]any{"AUTH", "ada", "wrong"}, WrongPass},
		{[]any{"ACL", "SETUSER", "ada", "on", ">right", "+get", "+multi", "+exec", "~mine"}, None},
		{[]any{"AUTH", "ada", "right"}, None},
		{[]any{"GET", "k"}, KeyDenied},
		{[]any{"MULTI"}, None},
		{[]any{"DEL", "mine"}, CommandDenied},
		{[]any{"EXEC"}, ExecAbort},
	} {
		err := conn.Do(t.Context(), step.args...).Err()
		if got := KindOf(err); got != step.want {
			t.Errorf("%v gave %v: got kind %d, want %d", step.args, err, got, step.want)
		}
	}
}
