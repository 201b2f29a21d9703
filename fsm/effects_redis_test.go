package fsm_test

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/redistest"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A realReplica is a server whose master is the test.
type realReplica struct {
	t      *testing.T
	client *redis.Client
	dir    string
	link   *resptest.Conn
	offset int
}

func startReplica(t *testing.T, variable string) *realReplica {
	t.Helper()
	dir := t.TempDir()
	return &realReplica{t: t, dir: dir, client: redistest.StartNamedBy(t, variable, "--dir", dir, "--logfile", "log")}
}

func (r *realReplica) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v\n%s", err, r.read("log"))
	}
}

func (r *realReplica) read(name string) []byte {
	content, _ := os.ReadFile(filepath.Join(r.dir, name)) // an empty file fails whatever checks it
	return content
}

func (r *realReplica) release() rdb.Release {
	info, err := r.client.Info(r.t.Context(), "server").Result()
	r.must(err)
	found := regexp.MustCompile(`(redis|valkey)_version:(\S+)`).FindAllStringSubmatch(info, -1)
	last := found[len(found)-1] // Valkey states both
	release, err := rdb.ParseRelease(last[1] + last[2])
	r.must(err)
	return release
}

// attach makes the server ask for a copy, and sends it one.
func (r *realReplica) attach(file []byte) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r.must(err)
	defer listener.Close()
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	r.must(r.client.ReplicaOf(r.t.Context(), host, port).Err())
	r.must(listener.SetDeadline(time.Now().Add(resptest.DefaultTimeout)))
	conn, err := listener.Accept()
	r.must(err)
	r.t.Cleanup(func() { conn.Close() })
	r.link = resptest.NewConn(conn)
	for r.receive()[0] != "PSYNC" {
		r.write([]byte("+OK\r\n"))
	}
	r.write(fmt.Appendf(nil, "+FULLRESYNC %040d 0\r\n$%d\r\n%s", 1, len(file), file))
}

func (r *realReplica) write(data []byte) {
	_, err := r.link.Write(data)
	r.must(err)
}

func (r *realReplica) receive() (args []string) {
	_, raw, err := r.link.ReceiveRaw()
	r.must(err)
	return commandsIn(r.t, raw)[0]
}

func (r *realReplica) send(stream []byte) {
	r.write(stream)
	r.offset += len(stream)
}

// save returns what the replica holds, once it has applied all that was sent.
func (r *realReplica) save() []byte {
	sent := r.offset
	r.send(resptest.Encode([]string{"REPLCONF", "GETACK", "*"}))
	for applied := -1; applied < sent; {
		applied, _ = strconv.Atoi(r.receive()[2]) // REPLCONF ACK offset
	}
	r.must(r.client.Save(r.t.Context()).Err())
	return r.read("dump.rdb")
}

// checkErrors fails if a command of the master has failed since they were counted.
func (r *realReplica) checkErrors() {
	stats, err := r.client.Info(r.t.Context(), "errorstats").Result()
	r.must(err)
	if log := r.read("log"); strings.Contains(stats, "errorstat_") || bytes.Contains(log, []byte("CRITICAL")) {
		r.t.Fatalf("%s%s", stats, log[max(0, bytes.Index(log, []byte("CRITICAL"))):])
	}
}

func TestEffectsKeepRealReplicasEqual(t *testing.T) {
	for _, variable := range []string{"TENURE_TEST_REDIS", "TENURE_TEST_OLD_REDIS", "TENURE_TEST_VALKEY"} {
		for mix := range mixes {
			// By the replica's clock, every deadline has passed in 2020, and none has in 2100.
			for _, year := range []int{2020, 2100} {
				t.Run(fmt.Sprint(variable, "/", mix, "/", year), func(t *testing.T) { replicate(t, startReplica(t, variable), mix, year) })
			}
		}
	}
}

func replicate(t *testing.T, replica *realReplica, mix string, year int) {
	t.Helper()
	reader, now := replica.release(), time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
	m := newMaster(*effectsSeed+uint64(year), mix, reader, now.UnixMilli())
	for range 100 {
		m.step(t)
	}
	replica.attach(copyFor(t, m.Machine, reader))
	replica.save()
	replica.must(replica.client.ConfigResetStat(t.Context()).Err()) // of the client's own greeting
	for range 16 {
		for range 30 {
			replica.send(m.step(t))
		}
		saved, c := replica.save(), comparison{receiptsAt: m.latest}
		if now.Before(time.Now()) {
			c = comparison{deliveryTimes: true, receiptsAt: math.MaxInt64}
		}
		c.withoutAcked = !reader.Has(rdb.Redis.Release(8, 2))
		replica.checkErrors()
		c.check(t, copyFor(t, m.Machine, reader), saved)
	}
}

// By the replica's clock the first deadline has long passed when its renewal arrives, as it may on a replica that lags.
func TestARealReplicaTakesALateRenewal(t *testing.T) {
	const field, never = "HSETEX k PX 5 FIELDS 1 f v; ", "4102444800000"
	for _, variable := range []string{"TENURE_TEST_REDIS", "TENURE_TEST_VALKEY"} {
		t.Run(variable, func(t *testing.T) {
			replica := startReplica(t, variable)
			r := newRecording(t, replica.release())
			r.Now = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
			r.Applied = func(out fsm.Outcome) {
				for _, stream := range out.Notices.Effects {
					replica.send(stream.Bytes)
				}
			}
			replica.attach(copyFor(t, r.Machine, replica.release()))
			replica.save()
			for _, lines := range []string{
				field + "HPERSIST k FIELDS 1 f",
				field + "HPEXPIREAT k " + never + " FIELDS 1 f",
				field + "HGETEX k PERSIST FIELDS 1 f",
				field + "RENAME k other; COPY other k; HPERSIST k FIELDS 1 f",
				field + "COPY k other; RENAME other k; HPEXPIREAT k " + never + " FIELDS 1 f",
				"HSET k f v; PEXPIRE k 5; PERSIST k",
				"HSET k f v; PEXPIRE k 5; RENAME k other; COPY other k; PEXPIREAT k " + never,
			} {
				r.play("FLUSHALL; " + lines)
				replica.save()
				expect(t, lines, replica.client.HGet(t.Context(), "k", "f").Val(), "v")
			}
		})
	}
}
