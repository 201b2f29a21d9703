package inspect

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// A reader sends the commands of one call. After a failure it sends no more, and every reply is nil.
// So its callers go on as if the data were gone, and return err at their end.
type reader struct {
	ctx  context.Context
	pipe redis.Pipeliner
	err  error

	denied denials
	// changed is set when a command finds that its key has another type, or is gone.
	changed bool
	// elsewhere is set when a command finds that its key is another shard's.
	elsewhere *Elsewhere

	// now is cluster time. Unless knowsTime, it is only this process's wall clock.
	now       int64
	knowsTime bool
}

func newReader(ctx context.Context, conn *redis.Conn) *reader {
	return &reader{ctx: ctx, pipe: conn.Pipeline(), now: time.Now().UnixMilli()}
}

// openDatabase returns a reader that has selected a database, and asked for the time.
func openDatabase(ctx context.Context, conn *redis.Conn, db int) (*reader, error) {
	if db < 0 || db >= command.Databases {
		return nil, fmt.Errorf("%w: a database has a number from 0 to %d", ErrQuery, command.Databases-1)
	}
	r := newReader(ctx, conn)
	selected, clock := r.queue("select", strconv.Itoa(db)), r.queue("time")
	if db != 0 && r.outcome(selected) == rediserr.CommandDenied {
		return nil, refusal{"the right +select for any database but 0", selected.cmd.Err()}
	}
	if r.outcome(selected) == rediserr.NoDatabase {
		return nil, fmt.Errorf("%w: a cluster with shards has only database 0", ErrQuery)
	}
	if r.outcome(clock) == rediserr.None {
		seconds, _ := strconv.ParseInt(clock.value().item(0).text(), 10, 64)
		micros, _ := strconv.ParseInt(clock.value().item(1).text(), 10, 64)
		r.now, r.knowsTime = seconds*1000+micros/1000, true
	}
	return r, r.err
}

// learnTime finds cluster time for a user who may not run TIME, which is not in @read. It is the
// difference between a deadline and the time that is left. family is "" for a key's deadline, or the
// letter that begins the commands for an element's.
func (r *reader) learnTime(family string, args ...string) {
	if r.knowsTime || len(strings.Join(args, "")) > 2*maxNameBytes {
		return
	}
	deadline, left := r.queue(family+"pexpiretime", args...), r.queue(family+"pttl", args...)
	r.flush()
	at, ttl := deadline.value(), left.value()
	if family != "" {
		at, ttl = at.item(0), ttl.item(0)
	}
	if at.integer() > 0 && ttl.integer() > 0 {
		r.now, r.knowsTime = at.integer()-ttl.integer(), true
	}
}

// A request is a command in a pipeline.
type request struct {
	name string // as in an ACL rule, such as "memory|usage"
	cmd  *redis.Cmd
}

func (q request) value() value { return value{q.cmd.Val()} }

// queue adds a command to the pipeline, which is sent when any of its replies is first wanted.
func (r *reader) queue(name string, args ...string) request {
	words := make([]any, 0, len(args)+2)
	for word := range strings.SplitSeq(name, "|") {
		words = append(words, word)
	}
	for _, arg := range args {
		words = append(words, arg)
	}
	if r.err != nil {
		failed := redis.NewCmd(r.ctx)
		failed.SetErr(r.err)
		return request{name, failed}
	}
	return request{name, r.pipe.Do(r.ctx, words...)}
}

func (r *reader) flush() {
	if r.pipe.Len() == 0 {
		return
	}
	sent, err := r.pipe.Exec(r.ctx)
	if rediserr.KindOf(err) == rediserr.NoReply {
		r.fail(err)
	}
	for _, cmd := range sent {
		kind := rediserr.KindOf(cmd.Err())
		if kind == rediserr.NoReply || kind == rediserr.Unavailable || kind == rediserr.NoAuth {
			r.fail(cmd.Err())
		}
	}
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// outcome waits for a request, and classifies its error. A nil reply is no error.
func (r *reader) outcome(q request) rediserr.Kind {
	r.flush()
	if errors.Is(q.cmd.Err(), redis.Nil) {
		return rediserr.None
	}
	return rediserr.KindOf(q.cmd.Err())
}

// reply waits for a request, and reports whether it succeeded. If the user lacks a right, it notes
// that as the reason why a part of the result is absent.
func (r *reader) reply(q request, of part) (value, bool) {
	switch r.outcome(q) {
	case rediserr.None:
		return q.value(), true
	case rediserr.CommandDenied:
		r.denied.add(of, "+"+q.name)
	case rediserr.KeyDenied:
		r.denied.add(of, readAllKeys)
	case rediserr.WrongType, rediserr.NoSuchKey:
		r.changed = true
	case rediserr.Redirected:
		to, _ := rediserr.RedirectionOf(q.cmd.Err())
		r.elsewhere = new(Elsewhere(to))
	case rediserr.NeedsUpgrade: // so the cluster has nothing of the kind
	default:
		r.fail(fmt.Errorf("%s: %w", q.name, q.cmd.Err()))
	}
	return value{}, false
}

// ask is queue and reply in one.
func (r *reader) ask(of part, name string, args ...string) (value, bool) {
	return r.reply(r.queue(name, args...), of)
}
