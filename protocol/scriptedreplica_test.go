package protocol

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/internal/resptest"
)

// A scriptedReplica takes a replica's steps one at a time.
type scriptedReplica struct {
	*testClient
	in     *bufio.Reader
	offset int // the bytes of the stream that it has read
}

func asReplica(c *testClient) *scriptedReplica {
	return &scriptedReplica{testClient: c, in: bufio.NewReader(c)}
}

// line skips the empty lines that keep a link alive.
func (r *scriptedReplica) line() string {
	r.tb.Helper()
	for {
		line, err := r.in.ReadString('\n')
		if err != nil {
			r.tb.Fatalf("reading a line: got %.80q and %v", line, err)
		}
		if line != "\n" {
			return strings.TrimSuffix(line, "\r\n")
		}
	}
}

// ask sends what Redis does, as a replica that listens on a port, and returns the reply to PSYNC.
func (r *scriptedReplica) ask(port int) string {
	r.tb.Helper()
	r.converse("REPLCONF listening-port "+strconv.Itoa(port), "+OK", "REPLCONF capa eof capa psync2", "+OK")
	r.send("PSYNC ? -1\r\n")
	return r.line()
}

var fullResync = regexp.MustCompile(`^\+FULLRESYNC [0-9a-f]{40} 0$`)

// attach is ask for a replica that must be taken. It returns the snapshot.
func (r *scriptedReplica) attach(port int) string {
	r.tb.Helper()
	if got := r.ask(port); !fullResync.MatchString(got) {
		r.tb.Fatalf("PSYNC got %s", got)
	}
	return r.snapshot()
}

// snapshot reads one in either form.
func (r *scriptedReplica) snapshot() string {
	r.tb.Helper()
	head := r.line()
	mark, marked := strings.CutPrefix(head, "$EOF:")
	if !marked {
		return r.bulk(head)
	}
	var file []byte
	for !bytes.HasSuffix(file, []byte(mark)) {
		b, err := r.in.ReadByte()
		if err != nil {
			r.tb.Fatalf("after %d bytes of the snapshot: %v", len(file), err)
		}
		file = append(file, b)
	}
	return strings.TrimSuffix(string(file), mark)
}

// bulk reads as many bytes as a line such as "$5" announces.
func (r *scriptedReplica) bulk(head string) string {
	r.tb.Helper()
	length, err := strconv.Atoi(strings.TrimPrefix(head, "$"))
	if err != nil {
		r.tb.Fatalf("want a length, got %s", head)
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r.in, body); err != nil {
		r.tb.Fatal(err)
	}
	return string(body)
}

func (r *scriptedReplica) ack() { r.send(multibulk("REPLCONF", "ACK", strconv.Itoa(r.offset))) }

// next returns the next command of the stream, other than PING and SELECT, with spaces between its arguments.
func (r *scriptedReplica) next() string {
	r.tb.Helper()
	for {
		if line := r.command(); line != "PING" && !strings.HasPrefix(line, "SELECT ") {
			return line
		}
	}
}

func (r *scriptedReplica) command() string {
	r.tb.Helper()
	head := r.line()
	count, err := strconv.Atoi(strings.TrimPrefix(head, "*"))
	if err != nil {
		r.tb.Fatalf("want a command, got %s", head)
	}
	args := make([]string, count)
	for i := range args {
		args[i] = r.bulk(r.line())
		r.line()
	}
	r.offset += len(resptest.Encode(args))
	return strings.Join(args, " ")
}

func (r *scriptedReplica) expectNext(want string) {
	r.tb.Helper()
	if got := r.next(); got != want {
		r.tb.Fatalf("the stream has %.80s, want %.80s", got, want)
	}
}

// rest reads until the node closes the link.
func (r *scriptedReplica) rest() string {
	rest, _ := io.ReadAll(r.in) // a reset is as good as a close
	return string(rest)
}

// online returns a replica that has acknowledged its snapshot.
func online(t *testing.T, s testServer, c *testClient, port int) *scriptedReplica {
	t.Helper()
	r := asReplica(c)
	r.attach(port)
	r.ack()
	eventually(t, "the replica is online", func() bool {
		all := s.Replicas().Replicas
		return len(all) > 0 && all[len(all)-1].IsOnline()
	})
	return r
}

// expectDrop waits until the server has no replica, and checks why the last was dropped.
func expectDrop(t *testing.T, s testServer, cause string) {
	t.Helper()
	eventually(t, "the replica is dropped", func() bool { return len(s.Replicas().Replicas) == 0 })
	if got := s.Replicas().LastDrop.Cause; !strings.Contains(got, cause) {
		t.Fatalf("the replica was dropped because %q, want %q", got, cause)
	}
}

func expectContains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in %.900q", phrase, text)
		}
	}
}
