package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/reply"
)

var value = strings.Repeat("x", 64)

// key is named as redis-benchmark names them, in 16 bytes.
func key(i int) string { return fmt.Sprintf("key:%012d", i) }

// scattered returns the number of the i-th key in an order that jumps about.
func scattered(i int) int {
	const stride = 1_000_000_007 // a prime, so that every key comes once
	return i * stride % *keyCount
}

func longLived(i int) []string { return []string{"SET", key(i), value, "EX", "3600"} }

// load sends so many commands.
func (d deployment) load(count int, command func(i int) []string) {
	d.b.Helper()
	must(d.b, d.startLoad(count, 500, command).Wait())
}

// loadInBulk makes the keys that longLived does, in less time.
func (d deployment) loadInBulk(keys int) {
	d.b.Helper()
	const perCommand = 100
	command := func(i int) []string {
		from, to := i*perCommand, min((i+1)*perCommand, keys)
		args := []string{"MSETEX", strconv.Itoa(to - from)}
		for k := from; k < to; k++ {
			args = append(args, key(k), value)
		}
		return append(args, "EX", "3600")
	}
	must(d.b, d.startLoad((keys+perCommand-1)/perCommand, 10, command).Wait())
	d.expectKeys(d.leader, keys)
}

func (d deployment) expectKeys(addr string, want int) {
	d.b.Helper()
	if got := d.do(addr, "DBSIZE").Int; got != int64(want) {
		d.b.Fatalf("there are %d keys, want %d", got, want)
	}
}

// startLoad sends the commands in the background. They must all succeed.
func (d deployment) startLoad(count, pipeline int, command func(i int) []string) *errgroup.Group {
	d.b.Helper()
	const clients = 4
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
					return fmt.Errorf("%s: %s", commands[i][0], replies[i].Text)
				}
			}
			return nil
		})
	}
	return &loaders
}
