package importer

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// runKeyByKey runs each key's commands in a transaction of its own, because a Redis Cluster or a shard refuses one
// that spans slots. It leaves a value or an error in each command.
//
// go-redis would wait for each transaction before it sent the next. So this sends MULTI and EXEC as plain
// commands, all in one pipeline, and hands out the replies itself.
func runKeyByKey(ctx context.Context, client *redis.Client, keys [][]redis.Cmder) {
	pipe := client.Pipeline()
	var queued []*redis.Cmd
	execs := make([]*redis.Cmd, len(keys))
	for i, cmds := range keys {
		if len(cmds) == 1 { // which is atomic by itself
			_ = pipe.Process(ctx, cmds[0]) // it only queues the command
			continue
		}
		pipe.Do(ctx, "MULTI")
		for _, cmd := range cmds {
			queued = append(queued, pipe.Do(ctx, cmd.Args()...))
		}
		execs[i] = pipe.Do(ctx, "EXEC")
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	for i, cmds := range keys {
		if execs[i] != nil {
			handOut(execs[i], queued[:len(cmds)], cmds)
			queued = queued[len(cmds):]
		}
	}
}

// handOut gives each command of a transaction the error with which it was queued, or else its share of the reply to EXEC.
func handOut(exec *redis.Cmd, queued []*redis.Cmd, cmds []redis.Cmder) {
	replies, err := exec.Slice()
	if err == nil && len(replies) != len(cmds) {
		err = fmt.Errorf("EXEC gave %d replies to %d commands", len(replies), len(cmds))
	}
	for i, cmd := range cmds {
		switch {
		case queued[i].Err() != nil:
			cmd.SetErr(queued[i].Err())
		case err != nil:
			cmd.SetErr(err)
		default:
			cmd.SetErr(setReply(cmd, replies[i]))
		}
	}
}

// setReply gives a command its value, from a RESP2 reply. If the reply is an error, it returns that.
func setReply(cmd redis.Cmder, reply any) error {
	if err, ok := reply.(error); ok {
		return err
	}
	var d decoder
	switch cmd := cmd.(type) {
	case *redis.Cmd:
		if reply == nil {
			return redis.Nil
		}
		cmd.SetVal(reply)
	case *redis.IntCmd:
		cmd.SetVal(d.number(reply))
	case *redis.StringCmd:
		cmd.SetVal(d.text(reply))
	case *redis.SliceCmd:
		cmd.SetVal(d.list(reply))
	case *redis.IntSliceCmd:
		cmd.SetVal(decodeEach(d.list(reply), d.number))
	case *redis.StringSliceCmd:
		cmd.SetVal(decodeEach(d.list(reply), d.text))
	case *redis.ScanCmd:
		row := d.row(reply, 2)
		cmd.SetVal(decodeEach(d.list(row[1]), d.text), d.digits(row[0]))
	case *redis.TimeCmd:
		row := d.row(reply, 2)
		cmd.SetVal(time.Unix(int64(d.digits(row[0])), int64(d.digits(row[1]))*int64(time.Microsecond)))
	default:
		d.failed = true
	}
	if d.failed {
		return fmt.Errorf("its reply to %s is not understood", cmd.Name())
	}
	return nil
}

// digits reads a number that is sent as text.
func (d *decoder) digits(reply any) uint64 {
	n, err := strconv.ParseUint(d.text(reply), 10, 64)
	d.failed = d.failed || err != nil
	return n
}

func decodeEach[T string | int64](items []any, decode func(any) T) []T {
	values := make([]T, len(items))
	for i, item := range items {
		values[i] = decode(item)
	}
	return values
}
