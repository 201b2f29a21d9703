package protocol

import (
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/protocol/internal/mailbox"
)

func (c *testClient) expectMatch(line, pattern string) {
	c.tb.Helper()
	if line != "" {
		c.send(line + "\n")
	}
	if got := strings.TrimSpace(strings.ReplaceAll(c.read(), "\r\n", " ")); !regexp.MustCompile(pattern).MatchString(got) {
		c.tb.Errorf("%s: got %.600s\nwant a match of %s", line, got, pattern)
	}
}

func TestMonitorShowsCommandsAsText(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	monitor, c := server.dial(t), server.dial(t)
	monitor.converse("MONITOR", "+OK")
	c.converse("SELECT 3", "+OK", "CONFIG RESETSTAT", "+OK", `SET "a\r\n+OK" "\x00\xff\"\\"`, "+OK")
	monitor.expectMatch("", `^\+\d+\.\d{6} \[0 127.0.0.1:\d+\] "SELECT" "3"$`)
	monitor.expectMatch("", regexp.QuoteMeta(`] "SET" "a\r\n+OK" "\x00\xff\"\\"`)+"$")

	c.send(multibulk("SET", "k", strings.Repeat("v", 2*maxMonitorLine)))
	c.expect("+OK")
	if line := monitor.read(); len(line) > maxMonitorLine+100 || !strings.HasSuffix(line, "v\" ...\r\n") {
		t.Errorf("a long command gives a line of %d bytes", len(line))
	}
	monitor.converse("RESET", "+RESET")
	c.converse("PING", "+PONG")
	monitor.converse("PING", "+PONG")
}

func TestALineThatCrossesAResetIsNotSent(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c := server.dial(t)
	c.converse("MONITOR", "+OK")
	m := (*server.monitors.boxes.Load())[0] // as another connection finds it, just before the RESET
	c.send("RESET\n")
	c.expectMatch("", `^\+RESET$`)
	m.Post(monitorLine{"late", mailbox.NewShared(0)})
	for drained := false; !drained; runtime.Gosched() {
		drained = true
		m.Discard(func(monitorLine) bool { drained = false; return false })
	}
	c.converse("PING", "+PONG")
}

func TestSlowlog(t *testing.T) {
	node := newFakeNode()
	c := start(t, Config{SlowlogThreshold: patience}, node).dial(t)
	c.converse("SET k v", "+OK", "SLOWLOG LEN", ":0", "CLIENT SETNAME me", "+OK",
		"CONFIG SET slowlog-max-len 2 slowlog-log-slower-than x",
		"-ERR CONFIG SET failed (possibly related to argument 'slowlog-log-slower-than') - argument couldn't be parsed into an integer",
		"CONFIG GET slowlog-max-len", "*2 $15 slowlog-max-len $3 128",
		"CONFIG SET slowlog-max-len 2 slowlog-log-slower-than 0", "+OK",
		"SADD s "+strings.Repeat("m", 130)+strings.Repeat(" x", 40), ":2")
	c.expectMatch("SLOWLOG GET 1", `^\*1 \*6 :1 :\d+ :\d+ \*32 \$4 SADD \$1 s \$146 m{128}\.\.\. \(2 more bytes\) .* \.\.\. \(12 more arguments\) \$\d+ 127\S+ \$2 me$`)
	c.converse("SLOWLOG LEN", ":2", "SLOWLOG GET -2", "-ERR count should be greater than or equal to -1",
		"CONFIG SET slowlog-log-slower-than -1", "+OK", "SLOWLOG RESET", "+OK", "SLOWLOG GET", "*0")
}

func TestCommandStats(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	c.converse("SET k v", "+OK", "INCR k", "-ERR value is not an integer or out of range", "MULTI", "+OK", "SET k 1", "+QUEUED", "EXEC", "*1 +OK",
		"ACL SETUSER default -get", "+OK", "GET k", "-NOPERM User default has no permissions to run the 'get' command")
	for _, line := range []string{`set:calls=2,.*,rejected_calls=0,failed_calls=0`, `incr:calls=1,.*failed_calls=1`, `exec:calls=1,`, `get:calls=0,.*rejected_calls=1`} {
		c.expectMatch("INFO commandstats", "cmdstat_"+line)
	}
	c.expectMatch("ACL LOG", `reason \$7 command .* object \$3 get \$8 username \$7 default`)
	c.converse("CONFIG RESETSTAT", "+OK")
	c.send("INFO commandstats\nINFO\n")
	if after, plain := c.read(), c.read(); strings.Contains(after, "cmdstat_set") || strings.Contains(plain, "cmdstat_") {
		t.Errorf("after a reset: %s\nby default: %s", after, plain)
	}
}
