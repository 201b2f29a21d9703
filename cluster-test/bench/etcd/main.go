// Command etcd is the benchmark's client of etcd. Each subcommand does one job with etcd's own
// client library, and prints its result as JSON.
//
// It is a module of its own, so that Tenure does not depend on etcd. The module also pins the server.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

var (
	endpoint = flag.String("endpoint", "", "the member to talk to")
	keys     = flag.Int("keys", 0, "how many keys the job is about")
	clients  = flag.Int("clients", 1, "how many requests are under way at once")
	batch    = flag.Int("batch", 1, "how many operations a request has")
	duration = flag.Duration("duration", time.Second, "how long a load lasts, or over what period keys fall due")
	timeout  = flag.Duration("timeout", 10*time.Minute, "how long the job may take, or each write of keep-writing")
)

var value = strings.Repeat("x", 64)

func key(i int) string { return fmt.Sprintf("key:%012d", i) }

func main() {
	flag.Parse()
	if err := run(flag.Arg(0)); err != nil {
		log.Fatalf("%s: %v", flag.Arg(0), err)
	}
}

func run(job string) error {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{*endpoint}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), *timeout)
	defer cancel()
	switch job {
	case "leads":
		return report(leads(ctx, client))
	case "fill":
		return fill(ctx, client, func() {})
	case "overwrite":
		return overwriteAndSnapshot(ctx, client)
	case "put", "put-field", "get":
		return report(measureSpeed(ctx, client, operations[job]))
	case "expire":
		return report(expiryDelays(ctx, client))
	case "keep-writing":
		return keepWriting(client)
	default:
		return fmt.Errorf("there is no job %q", job)
	}
}

func report[T any](result T, err error) error {
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

// leads waits until the cluster has a leader, and reports whether that is this member.
func leads(ctx context.Context, client *clientv3.Client) (bool, error) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, err := client.Status(ctx, *endpoint)
		if err != nil {
			return false, err
		}
		if status.Leader != 0 {
			return status.Leader == status.Header.MemberId, nil
		}
	}
}

// keepWriting prints a line for each write that is acknowledged, until it is killed. It gives up on
// a write after the timeout, because etcd does not resend what it has forwarded to a dead leader.
func keepWriting(client *clientv3.Client) error {
	for ; ; time.Sleep(time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), *timeout)
		_, err := client.Put(ctx, key(0), value)
		cancel()
		if err != nil {
			continue
		}
		if _, err := fmt.Println("acknowledged"); err != nil {
			return err
		}
	}
}
