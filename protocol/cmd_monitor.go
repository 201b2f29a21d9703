package protocol

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// maxMonitorLine is about where a line is cut, so that one large command drops no monitor.
const maxMonitorLine = 1 << 20

// A monitorLine shows one command.
type monitorLine struct {
	text   string
	memory *budget.Shared
}

func (l monitorLine) Size() int { return len(l.text) + 32 }

func (l monitorLine) Memory() *budget.Shared { return l.memory }

type monitorBox = mailbox.Box[monitorLine]

// A monitorFeed shows a server's commands to the connections that have sent MONITOR. It is safe
// for concurrent use, and takes no lock to find that there are none.
type monitorFeed struct {
	changing  sync.Mutex
	boxes     atomic.Pointer[[]*monitorBox] // nil if there are none; never changed in place
	overflows atomic.Int64
}

// set adds or removes a connection's mailbox.
func (f *monitorFeed) set(box *monitorBox, on bool) {
	f.changing.Lock()
	defer f.changing.Unlock()
	var boxes []*monitorBox
	if old := f.boxes.Load(); old != nil {
		boxes = slices.DeleteFunc(slices.Clone(*old), func(other *monitorBox) bool { return other == box })
	}
	if on {
		boxes = append(boxes, box)
	}
	if len(boxes) == 0 {
		f.boxes.Store(nil)
	} else {
		f.boxes.Store(&boxes)
	}
}

// show passes on a call that is about to run or be queued. As in Redis, an administrator's
// commands are left out.
func (f *monitorFeed) show(call command.Call, db int, from *clientio.Socket) {
	boxes := f.boxes.Load()
	if boxes == nil || call.Spec.Is(command.Admin) {
		return
	}
	now := time.Now().UnixMicro()
	addr := from.RemoteAddr().String()
	if from.UnixPath() != "" {
		addr = "unix:" + from.UnixPath()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d.%06d [%d %s]", now/1e6, now%1e6, db, addr)
	for _, arg := range call.Redacted() {
		room := max(0, maxMonitorLine-text.Len())
		writeQuoted(&text, arg[:min(len(arg), room)])
		if len(arg) >= room {
			text.WriteString(" ...")
			break
		}
	}
	line := monitorLine{text.String(), mailbox.NewShared(text.Cap())}
	for _, box := range *boxes {
		box.Post(line)
	}
}

// writeQuoted writes a space and an argument, as printable ASCII that redis-cli reads back.
func writeQuoted(text *strings.Builder, arg string) {
	const special, escapes = "\\\"\n\r\t\a\b", `\"nrtab`
	const digits = "0123456789abcdef"
	text.WriteString(` "`)
	for _, b := range []byte(arg) {
		i := strings.IndexByte(special, b)
		switch {
		case i >= 0:
			text.Write([]byte{'\\', escapes[i]})
		case b < ' ' || b > '~':
			text.Write([]byte{'\\', 'x', digits[b>>4], digits[b&0xf]})
		default:
			text.WriteByte(b)
		}
	}
	text.WriteByte('"')
}

// A monitor is a connection's end of the monitorFeed. The lock of out guards it.
type monitor struct {
	feed   *monitorFeed
	users  *users
	client *client
	out    *clientio.Output

	on    bool
	box   *monitorBox // nil until the first MONITOR
	relay *clientio.Relay
}

var monitorCommands = family(func(c *conn) *monitor { return &c.monitor }, methods[*monitor]{
	"monitor": (*monitor).start,
})

func (m *monitor) start(call command.Call) reply.Value {
	if m.box == nil {
		request := command.Call{Spec: call.Spec} // without the arguments, which keep a chunk alive
		m.box = mailbox.New[monitorLine](m.client.socket, &m.feed.overflows)
		m.relay = m.out.StartRelay(m.box.Arrived(), func() { m.send(request) })
	}
	m.on = true
	m.feed.set(m.box, true)
	return reply.OK()
}

// send writes the lines that have arrived. It kills the connection if its user is no longer
// allowed the request that started the monitor.
func (m *monitor) send(request command.Call) {
	m.box.Drain(func(line monitorLine) {
		if !m.on {
			return // the line was on its way during RESET
		}
		u := m.users.of(m.client)
		if u == nil || request.Denial(u) != nil {
			m.client.socket.Kill()
			return
		}
		m.out.Reply(reply.Status(line.text))
	})
}

// stop leaves the feed, and discards the lines that have yet to be sent.
func (m *monitor) stop() {
	if m.box != nil {
		m.on = false
		m.feed.set(m.box, false)
		m.box.Discard(func(monitorLine) bool { return true })
	}
}

func (m *monitor) close() {
	if m.box != nil {
		m.stop()
		m.relay.Stop()
	}
}
