package bench

import (
	"cmp"
	"flag"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

var rounds = flag.Int("rounds", 3, "how often each server runs each load")

var binaryFlag = flag.String("tenure", "", "the absolute path of an executable to measure in place of the working tree")

func TestMain(m *testing.M) { harness.Main(m) }

// A deployment is three servers, of which two are named.
type deployment struct {
	b                *testing.B
	leader, follower string
	cluster          *harness.Cluster // nil for Redis
}

// A subject is a kind of deployment.
type subject struct {
	name  string
	start func(*testing.B) deployment
}

var (
	redis  = subject{"Redis", startRedis}
	tenure = subject{"Tenure", startTenure}
)

// with runs f on a fresh deployment, which is gone before the next starts.
func (s subject) with(b *testing.B, what string, f func(deployment)) {
	b.Helper()
	if !b.Run(what+"/"+s.name, func(b *testing.B) { f(s.start(b)) }) {
		b.FailNow()
	}
}

func startTenure(b *testing.B) deployment {
	b.Helper()
	return startBinary(b, *binaryFlag)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func startBinary(b *testing.B, binary string) deployment {
	b.Helper()
	c := harness.Start(b, harness.Options{Binary: binary})
	return deployment{b, c.Leader().Addr, c.Followers()[0].Addr, c}
}

// startRedis names the master twice: a replica takes no writes, and announces no expiry.
func startRedis(b *testing.B) deployment {
	b.Helper()
	durable := []string{"--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync-delay", "0"}
	master := harness.StartRedis(b, durable...)
	host, port, _ := net.SplitHostPort(master)
	d := deployment{b: b, leader: master, follower: master}
	for range 2 {
		replica := harness.StartRedis(b, append(durable, "--replicaof", host, port)...)
		d.await("a replica to attach", func() bool { return d.info(replica, "master_link_status") == "up" })
	}
	return d
}

func (d deployment) dial(addr string) *resptest.Conn {
	d.b.Helper()
	conn, err := resptest.Dial(addr)
	if err != nil {
		d.b.Fatal(err)
	}
	conn.Timeout = patience
	d.b.Cleanup(func() { conn.Close() })
	return conn
}

func (d deployment) do(addr string, args ...string) reply.Value {
	d.b.Helper()
	conn := d.dial(addr)
	defer conn.Close()
	v, err := conn.Do(args...)
	if err != nil || v.IsError() {
		d.b.Fatalf("%q: %v %s", args, err, v.Text)
	}
	return v
}

func (d deployment) info(addr, field string) string {
	d.b.Helper()
	_, rest, _ := strings.Cut(d.do(addr, "INFO").Text, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func (d deployment) number(addr, field string) int {
	d.b.Helper()
	n, err := strconv.Atoi(d.info(addr, field))
	if err != nil {
		d.b.Fatalf("INFO's %s: %v", field, err)
	}
	return n
}

// patience allows for ten million keys.
const patience = 10 * time.Minute

func (d deployment) await(what string, ok func() bool) {
	d.b.Helper()
	for began := time.Now(); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			d.b.Fatalf("gave up waiting for %s", what)
		}
	}
}

var value = strings.Repeat("x", 64)

// key is named as redis-benchmark names them, in 16 bytes.
func key(i int) string { return fmt.Sprintf("key:%012d", i) }

func longLived(i int) []string { return []string{"SET", key(i), value, "EX", "3600"} }

// load sends so many commands.
func (d deployment) load(count int, command func(i int) []string) {
	d.b.Helper()
	const clients, pipeline = 4, 500
	var loaders errgroup.Group
	for client := range clients {
		conn := d.dial(d.leader)
		loaders.Go(func() error {
			for from := client * pipeline; from < count; from += clients * pipeline {
				var commands [][]string
				for i := from; i < min(from+pipeline, count); i++ {
					commands = append(commands, command(i))
				}
				replies, err := conn.Pipeline(commands...)
				if err != nil {
					return err
				}
				if i := slices.IndexFunc(replies, reply.Value.IsError); i >= 0 {
					return fmt.Errorf("%q: %s", commands[i], replies[i].Text)
				}
			}
			return nil
		})
	}
	if err := loaders.Wait(); err != nil {
		d.b.Fatal(err)
	}
}

func percentile[T cmp.Ordered](samples []T, p int) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*p/100]
}

func median[S any, T cmp.Ordered](samples []S, of func(S) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	return percentile(values, 50)
}

func printTable(head string, rows []string) {
	fmt.Printf("\n| %s |\n|---%s|\n", head, strings.Repeat("|--:", strings.Count(head, "|")))
	for _, row := range rows {
		fmt.Printf("| %s |\n", row)
	}
	fmt.Println()
}
