package protocol

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

var (
	errShutdownFailed = errors.New("ERR Errors trying to SHUTDOWN. Check logs.")
	errNoShutdown     = errors.New("ERR No shutdown in progress.")
	errCannotShutDown = errors.New("ERR this server cannot be stopped by a client")
)

// shutdownCmd serves SHUTDOWN.
type shutdownCmd struct {
	stop     func()
	stopping context.Context
	node     snapshotNode
	log      *slog.Logger
	socket   *clientio.Socket
	out      *clientio.Output
}

func newShutdownCmd(c *conn) shutdownCmd {
	s := c.server
	return shutdownCmd{s.cfg.Stop, s.stopping, s.node, s.cfg.Logger, c.client.socket, c.out}
}

var shutdownCommands = family(newShutdownCmd, methods[shutdownCmd]{"shutdown": shutdownCmd.shutdown})

// shutdownOptions are those of SHUTDOWN. Two change nothing: a node takes no snapshot without SAVE,
// as its log has every write, and it waits only for Redis replicas, for the time that it gives any client.
type shutdownOptions struct {
	save, noSave, now, force, abort bool
}

func parseShutdown(args []string) (o shutdownOptions, err error) {
	named := map[string]*bool{"SAVE": &o.save, "NOSAVE": &o.noSave, "NOW": &o.now, "FORCE": &o.force, "ABORT": &o.abort}
	for _, arg := range args {
		option, known := named[command.Keyword(arg)]
		if !known {
			return o, command.ErrSyntax
		}
		*option = true
	}
	if o.save && o.noSave || o.abort && o != (shutdownOptions{abort: true}) {
		return o, command.ErrSyntax
	}
	return o, nil
}

// shutdown sends no reply if it succeeds. The connection closes once the node accepts no others.
func (s shutdownCmd) shutdown(call command.Call) reply.Value {
	options, err := parseShutdown(call.Args[1:])
	switch {
	case err != nil:
		return reply.Err(err)
	case options.abort: // one that has begun cannot be undone
		return reply.Err(errNoShutdown)
	case s.stop == nil:
		return reply.Err(errCannotShutDown)
	}
	s.log.Warn("a client has sent SHUTDOWN", "client", s.socket.RemoteAddr())
	if options.save && !s.snapshot() && !options.force {
		return reply.Err(errShutdownFailed)
	}
	s.stop()
	<-s.stopping.Done()
	s.out.Muted = true
	s.out.End()
	return reply.OK()
}

// snapshot takes one, and reports whether that succeeded.
func (s shutdownCmd) snapshot() bool {
	err := s.node.Snapshot()
	if err != nil {
		s.log.Error("the snapshot for SHUTDOWN SAVE failed", "error", err)
	}
	return err == nil
}
