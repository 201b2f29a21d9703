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
	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

// maxMonitorLine is about where a line is cut, so that one large command drops no monitor.
const maxMonitorLine = 1 << 20

// monitors are the connections that have sent MONITOR.
type monitors struct {
	changing  sync.Mutex
	list      atomic.Pointer[[]*monitor] // nil if there is none; never changed in place
	overflows atomic.Int64
}

// A monitor is what a connection has from its first MONITOR on.
type monitor struct {
	*mailbox.Box[monitorLine]
	relay
}

// A monitorLine shows one command.
type monitorLine struct {
	text string
	body *budget.Shared
}

func (l monitorLine) Size() int { return len(l.text) + 32 }

func (l monitorLine) Body() *budget.Shared { return l.body }

// set adds or removes a monitor.
func (ms *monitors) set(m *monitor, on bool) {
	ms.changing.Lock()
	defer ms.changing.Unlock()
	var list []*monitor
	if old := ms.list.Load(); old != nil {
		list = slices.DeleteFunc(slices.Clone(*old), func(other *monitor) bool { return other == m })
	}
	if on {
		list = append(list, m)
	}
	if len(list) == 0 {
		ms.list.Store(nil)
	} else {
		ms.list.Store(&list)
	}
}

func (c *conn) startMonitoring(call command.Call) reply.Value {
	if c.monitor == nil {
		box := mailbox.New[monitorLine](link{c}, &c.server.monitors.overflows)
		call = command.Call{Spec: call.Spec}
		c.monitor = &monitor{box, c.startRelay(box.Arrived(), func() {
			box.Drain(func(line monitorLine) {
				if !c.monitoring {
					return // it was on its way during RESET
				}
				if u := c.server.userOf(c); u == nil || call.Denial(u) != nil {
					c.kill()
				} else {
					c.out.Reply(reply.Status(line.text))
				}
			})
		})}
	}
	c.monitoring = true
	c.server.monitors.set(c.monitor, true)
	return reply.OK()
}

func (c *conn) stopMonitoring() {
	if c.monitor != nil {
		c.server.monitors.set(c.monitor, false)
		c.monitor.Discard(func(monitorLine) bool { return true })
	}
}

// showToMonitors passes on a call that is about to run or be queued. As in Redis, an
// administrator's commands are left out.
func (c *conn) showToMonitors(call command.Call) {
	list := c.server.monitors.list.Load()
	if list == nil || call.Spec.Is(command.Admin) {
		return
	}
	now := time.Now().UnixMicro()
	var line strings.Builder
	fmt.Fprintf(&line, "%d.%06d [%d %s]", now/1e6, now%1e6, c.db, c.socket.RemoteAddr())
	for _, arg := range redacted(call) {
		room := maxMonitorLine - line.Len()
		if writeQuoted(&line, arg[:max(0, min(len(arg), room))]); len(arg) >= room {
			line.WriteString(" ...")
			break
		}
	}
	shown := monitorLine{line.String(), mailbox.NewBody(line.Cap())}
	for _, m := range *list {
		m.Post(shown)
	}
}

// writeQuoted writes a space and an argument, as printable ASCII that redis-cli reads back.
func writeQuoted(line *strings.Builder, arg string) {
	const special, letters = "\\\"\n\r\t\a\b", `\"nrtab`
	const digits = "0123456789abcdef"
	line.WriteString(` "`)
	for _, b := range []byte(arg) {
		if i := strings.IndexByte(special, b); i >= 0 {
			line.WriteString(`\` + letters[i:i+1])
		} else if b < ' ' || b > '~' {
			line.Write([]byte{'\\', 'x', digits[b>>4], digits[b&0xf]})
		} else {
			line.WriteByte(b)
		}
	}
	line.WriteByte('"')
}
