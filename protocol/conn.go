package protocol

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/outbox"
	"github.com/tenuredb/tenure/protocol/internal/resp"
	"github.com/tenuredb/tenure/protocol/internal/spool"
	"github.com/tenuredb/tenure/protocol/session"
)

var errMaxClients = errors.New("ERR max number of clients reached")

// A conn is one client's connection. Other goroutines touch only what never changes
// and what is atomic, or hold writing or shared.
type conn struct {
	server  *Server
	id      int64
	refused bool          // it came past MaxClients, and has neither a place nor an ID of its own
	opened  time.Duration // in the server's uptime
	socket  net.Conn
	ahead   spool.Spool // input that came while a command waited
	outbox  *outbox.Outbox
	session session.Session

	memory memory
	// awaitsRest is since when, in the server's uptime, the connection has waited for more of a
	// large command or transaction. It is 0 at other times.
	awaitsRest atomic.Int64

	// writing keeps messages out of replies. The connection's goroutine holds it, except
	// while it waits for input or is blocked.
	writing  sync.Mutex
	out      *resp.Writer
	sending  sending
	midReply bool // part of EXEC's reply is written
	closing  bool // no further command runs

	pipeline  pipeline
	queue     *queue // nil outside MULTI
	watches   watches
	listening *listening            // nil until needed
	caching   *caching              // nil unless the client tracks
	inbox     atomic.Pointer[inbox] // nil until needed
	killed    atomic.Bool

	login         login
	stranger      atomic.Bool // it must authenticate, and has not
	changingUsers atomic.Bool // it closes itself, if its own command takes its user away
	monitor       *monitor    // nil until needed
	backup        *backup     // nil unless one is open

	choices
	libName, libVersion string

	shared   sync.Mutex
	profile  profile
	blockage *blockage // nil unless the client is blocked
}

// choices is what a client has chosen for its connection, and RESET forgets.
type choices struct {
	db   int
	name string

	noEvict, noTouch bool
	monitoring       bool
	repliesOff       bool
	skipReply        bool // that of the next command
}

func newConn(server *Server, socket net.Conn, id int64) *conn {
	c := &conn{server: server, id: id, opened: server.uptime(), socket: socket}
	c.memory = newMemory(server.memory.Open(holder{c}))
	c.outbox, c.out = outbox.New(socket, c.memory.Account), resp.NewWriter(sender{c})
	c.session.OnLongRead = c.watchLongRead
	c.logOut()
	c.publish(nil)
	return c
}

// serve runs the connection to its end.
func (c *conn) serve() {
	framer := resp.NewFramer(c.server.cfg.Limits, c.server.cfg.MaxInline)
	buf := make([]byte, minReadBuffer)
	var commands [][]string
	secured := c.shakeHands()
	c.writing.Lock()
	for secured && c.out.Flush() == nil && !c.closing {
		if c.stranger.Load() && !c.awaitStranger() {
			break
		}
		c.writing.Unlock()
		n, readErr := c.read(buf)
		c.writing.Lock()

		commands = c.take(framer, commands, string(buf[:n]))
		c.closing = c.closing || readErr != nil || c.killed.Load()

		size := c.nextBufferSize(len(buf), n)
		if size != len(buf) {
			buf = make([]byte, size)
		}
		if size == minReadBuffer && cap(commands) > maxIdleCommands {
			commands = nil
		}
		c.memory.buffer.Set(len(buf) - minReadBuffer + sliceMemory*cap(commands))
	}
	c.closing = true
	c.writing.Unlock()
	c.server.delist(c)
	c.closeMailboxes()
	c.closeBackup()
	c.dropInput()
	c.hangUp()
	c.abandonWatches()
	c.closeAccount()
}

// take runs the commands that a chunk of input completes. It returns their slice, for reuse.
func (c *conn) take(framer *resp.Framer, commands [][]string, chunk string) [][]string {
	for more := true; more && !c.closing; more = chunk != "" {
		var err error
		input := framer.Held() + len(chunk)
		if c.isStranger() {
			commands, chunk, err = framer.FeedWarily(commands[:0], chunk)
		} else {
			commands, err = framer.Feed(commands[:0], chunk)
			chunk = ""
		}
		c.countCommands(input, commands)
		c.run(commands)
		if clear(commands); err != nil && !c.closing {
			c.fail(err)
		}
	}
	c.countCommands(framer.Held(), nil)
	return commands
}

// run answers the commands of one chunk, in order.
func (c *conn) run(commands [][]string) {
	c.sendMessages()
	c.pipeline.calls = make([]command.Call, 0, len(commands))
	last := c.profile.last
	for _, args := range commands {
		if c.caching == nil && !c.skipReply {
			last = c.dispatch(args)
		} else {
			last = c.dispatchWithOptions(args)
		}
		if c.closing || c.out.Err() != nil {
			break
		}
	}
	c.settle()
	c.pipeline, c.login.outage = pipeline{}, nil
	if c.queue != nil {
		c.queue.own()
	}
	c.countNames()
	c.publish(last)
}

// dispatchWithOptions also uses up what CLIENT REPLY SKIP and CLIENT CACHING have said
// about the next command.
func (c *conn) dispatchWithOptions(args []string) *command.Spec {
	skipped := c.skipReply
	c.skipReply = false
	spec := c.dispatch(args)
	if skipped {
		c.settle()
		c.out.Muted = c.repliesOff || c.skipReply
	}
	if c.caching != nil && c.queue == nil && (spec == nil || !strings.HasPrefix(spec.Name, "client|")) {
		c.caching.opted = false
	}
	return spec
}

// dispatch returns the command, or nil if it is not valid.
func (c *conn) dispatch(args []string) *command.Spec {
	call, err := c.server.parse(args)
	if err == nil {
		call, err = c.vet(call)
	}
	switch spec := call.Spec; {
	case err != nil && isHTTP(args[0]):
		c.settle()
		c.dropHTTP()
	case err != nil:
		c.refuse(args[0], err)
	case c.queue != nil && !runsAtOnce(spec):
		c.enqueue(call)
	case spec.TouchesData() && !call.MayWait():
		c.forward(call)
	case spec.Name == "multi":
		c.multi()
	case spec.Name == "exec":
		c.exec()
	case spec.Name == "client|caching": // it comes before each read of a pipeline
		c.answer(c.clientCaching(call))
	case !c.settle(): // the remaining cases need the earlier commands to have run
	case spec.Is(command.Blocking) && spec.HasHandler():
		c.publish(spec)
		c.block(func(ctx context.Context, release <-chan struct{}) reply.Value {
			c.memory.wait.Set(session.WaitMemory(call))
			defer c.memory.wait.Set(0)
			return c.server.node.Block(ctx, &c.session, c.db, call, release)
		})
		c.afterBlocked(call)
	case spec.Is(command.Blocking):
		c.publish(spec)
		c.wait(call)
	default:
		began := time.Now()
		value := handlers[spec.Name](c, call)
		c.record([]command.Call{call}, []reply.Value{value}, time.Since(began))
		c.countNames()
		c.reply(value)
	}
	return call.Spec
}

// vet returns the call as it is to run, or why it must not.
func (c *conn) vet(call command.Call) (_ command.Call, err error) {
	if err = c.authorize(call); err == nil && c.onlyListens() {
		err = checkWhileListening(call.Spec)
	}
	if err == nil && call.Spec.Name == "acl|setuser" {
		call, err = call.HashPasswords()
	}
	if err != nil {
		c.server.usage.of(call.Spec).rejected.Add(1)
		return call, err
	}
	c.showToMonitors(call)
	return call, nil
}

// fail makes err the connection's last reply.
func (c *conn) fail(err error) {
	c.server.cfg.Logger.Debug("closing a connection", "client", c.socket.RemoteAddr(), "error", err)
	c.out.Reply(reply.Err(err))
	c.closing = true
}

// isHTTP recognises a web request. A page can make a browser send one to any port,
// and the lines of its body would run as inline commands.
func isHTTP(name string) bool {
	return strings.EqualFold(name, "POST") || strings.EqualFold(name, "Host:")
}

func (c *conn) dropHTTP() {
	c.server.warnOfHTTP.Do(func() {
		c.server.cfg.Logger.Warn("dropped an HTTP request to the Redis port; further ones are dropped silently",
			"client", c.socket.RemoteAddr())
	})
	c.closing = true
}
