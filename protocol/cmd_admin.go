package protocol

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

// centuryMillis bounds the durations that clients give. It is far from where a time.Duration overflows.
const centuryMillis = 100 * 365 * 24 * int64(time.Hour/time.Millisecond)

// An adminNode carries out CLOCK, SCRIPT KILL, FUNCTION KILL and DEBUG.
type adminNode interface {
	operatedNode
	TrustClock(ctx context.Context) error
	RewindClock(ctx context.Context) error
	KillScript(ctx context.Context) error
	StepDown(ctx context.Context) error
	// Digest returns a hash of the data that the node holds. It needs no leader.
	Digest() string
	// SkewClock makes the node's wall clock read that far from true.
	SkewClock(time.Duration)
	// SetActiveExpire resumes or stops the node's issuing of delete entries.
	SetActiveExpire(bool)
}

// adminCmd serves the commands by which an operator or a test steers the node.
type adminCmd struct {
	ctx         context.Context
	stopping    context.Context
	node        adminNode
	authorizer  *authorizer
	enableDebug bool
}

func newAdminCmd(c *conn) adminCmd {
	return adminCmd{c.server.ctx, c.server.stopping, c.server.node, &c.authorizer, c.server.cfg.EnableDebug}
}

var adminCommands = family(newAdminCmd, methods[adminCmd]{
	"clock|trust":   adminCmd.trustClock,
	"clock|rewind":  adminCmd.rewindClock,
	"script|kill":   adminCmd.killScript,
	"function|kill": adminCmd.killScript,
	"debug":         adminCmd.debug,
})

func (a adminCmd) trustClock(command.Call) reply.Value { return okOr(a.node.TrustClock(a.ctx)) }

func (a adminCmd) rewindClock(call command.Call) reply.Value {
	if err := a.authorizer.reauthorize(call); err != nil {
		return reply.Err(err)
	}
	return okOr(a.node.RewindClock(a.ctx))
}

func (a adminCmd) killScript(command.Call) reply.Value { return okOr(a.node.KillScript(a.ctx)) }

func (a adminCmd) debug(call command.Call) reply.Value {
	if !a.enableDebug {
		return reply.Errorf("ERR DEBUG command not allowed. Start this node with --enable-debug-command to use it.")
	}
	action, args := command.Keyword(call.Args[1]), call.Args[2:]
	switch {
	case action == "DIGEST" && len(args) == 0:
		return reply.Status(a.node.Digest())
	case action == "ERROR" && len(args) == 1:
		return reply.Errorf("%s", args[0])
	case action == "SLEEP" && len(args) == 1:
		return a.sleep(args[0])
	case action == "STEP-DOWN" && len(args) == 0:
		return okOr(a.node.StepDown(a.ctx))
	case action == "CLOCK-SKEW" && len(args) == 1:
		millis, err := command.ParseInt(args[0])
		if err != nil || millis < -centuryMillis || millis > centuryMillis {
			return reply.Err(command.ErrNotInteger)
		}
		a.node.SkewClock(time.Duration(millis) * time.Millisecond)
		return reply.OK()
	case action == "SET-ACTIVE-EXPIRE" && len(args) == 1:
		if args[0] != "0" && args[0] != "1" {
			return reply.Errorf("ERR DEBUG SET-ACTIVE-EXPIRE takes 0 or 1")
		}
		a.node.SetActiveExpire(args[0] == "1")
		return reply.OK()
	case action == "HOLD-MOVE" && len(args) <= 1:
		return okOr(a.node.Shards().HoldBefore(strings.Join(args, "")))
	case action == "HELD-MOVE" && len(args) == 0:
		return reply.Bulk(a.node.Shards().Held())
	case action == "HELP" && len(args) == 0:
		return reply.Array(reply.Status(catalog.Usage(call.Spec)), reply.Status("    "+call.Spec.Summary))
	default:
		return reply.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try DEBUG HELP.", excerpt(call.Args[1]))
	}
}

// sleep holds only the calling connection, whereas Redis stops altogether.
func (a adminCmd) sleep(arg string) reply.Value {
	const maxSeconds = 60
	seconds, err := strconv.ParseFloat(arg, 64)
	inRange := seconds >= 0 && seconds <= maxSeconds // which NaN is not
	if err != nil || !inRange {
		return reply.Errorf("ERR DEBUG SLEEP takes from 0 to %d seconds", maxSeconds)
	}
	notify.Sleep(a.stopping, time.Duration(seconds*float64(time.Second)))
	return reply.OK()
}
