package followtest

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/redcon"

	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/internal/luatest"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A Master serves replicas as a Redis does. It claims to refuse clients' writes, so that a cut-over need not watch it.
type Master struct {
	listener net.Listener

	mu       sync.Mutex
	driver   *fsmtest.Driver
	id       string
	formerID string // under which it had the stream before a failover
	backlog  []byte // the whole stream
	replicas []net.Conn
	copies   int
	damage   func(reply []byte) []byte
}

// NewMaster starts a master that runs until the test ends.
func NewMaster(t *testing.T) *Master {
	t.Helper()
	m := &Master{driver: fsmtest.New(time.Now().UnixMilli()), id: strings.Repeat("a", 40)}
	m.driver.Runner = runner{luatest.NewEngine()}
	m.listener = listen(t, m.serve)
	return m
}

// Options returns its client options.
func (m *Master) Options() redis.Options {
	return redis.Options{Addr: m.listener.Addr().String(), ReadTimeout: Patience}
}

// Write runs a command, and sends it to the replicas as it is.
func (m *Master) Write(args ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if args[0] != "PING" {
		m.driver.Do(args...)
	}
	encoded := resptest.Encode(args)
	m.backlog = append(m.backlog, encoded...)
	for _, replica := range m.replicas {
		_, _ = replica.Write(encoded) // it may have left
	}
}

// Offset returns the length of the stream.
func (m *Master) Offset() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return int64(len(m.backlog))
}

// Copies counts the requests that were answered with a snapshot.
func (m *Master) Copies() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.copies
}

// DropReplicas breaks all links. Unless id is empty, it is the new replication ID, so that no replica can continue.
func (m *Master) DropReplicas(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closeLinks()
	if id != "" {
		m.id = id
	}
}

// FailOver makes the master its own promoted replica, which had got the stream up to an offset. It keeps its keys.
// No replica that is further on may ask to continue.
func (m *Master) FailOver(id string, offset int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closeLinks()
	m.id, m.formerID, m.backlog = id, m.id, m.backlog[:offset]
}

func (m *Master) closeLinks() {
	for _, replica := range m.replicas {
		replica.Close()
	}
	m.replicas = nil
}

// SetDamage gives a function that changes each reply to PSYNC. The link breaks after that reply. Nil ends the damage.
func (m *Master) SetDamage(damage func(reply []byte) []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.damage = damage
}

func (m *Master) serve(conn net.Conn) {
	in := bufio.NewReader(conn)
	for {
		for next, _ := in.Peek(1); string(next) == "\n"; next, _ = in.Peek(1) { // a replica's sign of life
			_, _ = in.Discard(1)
		}
		args := readCommand(in)
		if args == nil || !m.answer(conn, args) {
			return
		}
	}
}

func (m *Master) answer(conn net.Conn, args []string) (stayOpen bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := []byte("+OK\r\n")
	switch strings.ToUpper(args[0]) {
	case "PING":
	case "REPLCONF":
		if args[1] == "ACK" {
			return true
		}
	case "INFO":
		reply = redcon.AppendBulkString(nil, m.info())
	case "CONFIG":
		reply = resptest.Encode([]string{"min-replicas-to-write", "9"})
	case "PSYNC":
		reply = m.attach(conn, args[1], args[2])
		if m.damage != nil {
			_, _ = conn.Write(m.damage(reply))
			return false
		}
	default:
		reply = []byte("-ERR unknown command\r\n")
	}
	_, err := conn.Write(reply)
	return err == nil
}

func (m *Master) info() string {
	return fmt.Sprintf("# Server\r\nredis_version:8.8.0\r\n# Commandstats\r\n# Keyspace\r\ndb0:keys=%d\r\n"+
		"# Replication\r\nrole:master\r\nconnected_slaves:1\r\nmin_slaves_good_slaves:1\r\nmaster_replid:%s\r\nmaster_repl_offset:%d\r\n",
		m.driver.Do("DBSIZE").Int, m.id, len(m.backlog))
}

// attach returns the reply to PSYNC, with the snapshot or the part of the stream that the replica lacks.
func (m *Master) attach(conn net.Conn, id, next string) []byte {
	m.replicas = append(m.replicas, conn)
	if offset, _ := strconv.Atoi(next); id == m.id || id == m.formerID {
		return append([]byte("+CONTINUE "+m.id+"\r\n"), m.backlog[offset-1:]...)
	}
	m.copies++
	var file bytes.Buffer
	if _, err := m.driver.Machine.WriteRDB(&file, export.Options{}); err != nil {
		return redcon.AppendError(nil, err.Error())
	}
	return fmt.Appendf(nil, "+FULLRESYNC %s %d\r\n$%d\r\n%s", m.id, len(m.backlog), file.Len(), file.Bytes())
}
