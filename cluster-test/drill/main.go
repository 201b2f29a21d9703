// Drill injects one fault into the running cluster of compose.yaml, reports what it
// sees, heals the cluster, and exits with 1 if a promise broke.
//
// It must run in the directory of compose.yaml. scripts/drill.sh starts it there.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
)

// A drill injects its fault into a cluster that already holds the dataset's long-lived items.
type drill func(context.Context, cluster, *dataset) error

func main() {
	drills := map[string]drill{"failover": failover, "partition": partition, "readdress": readdress}
	if len(os.Args) != 2 || drills[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: drill failover|partition|readdress")
		os.Exit(2)
	}
	logging.Disable() // go-redis would print the errors that it also returns

	name := os.Args[1]
	if err := run(drills[name]); err != nil {
		report("FAIL", "%s: %v", name, err)
		os.Exit(1)
	}
	report("PASS", "%s", name)
}

func run(d drill) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	c, err := connect(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	if _, err := c.awaitLeader(ctx); err != nil {
		return err
	}

	data := newDataset()
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		// A drill that fails or is interrupted must not leave its fault behind.
		ctx := context.WithoutCancel(ctx)
		if _, healErr := c.heal(ctx); healErr != nil {
			err = errors.Join(err, fmt.Errorf("healing: %w", healErr))
			return
		}
		err = errors.Join(err, data.remove(ctx, c[0]))
	}()
	if err := data.write(ctx, c); err != nil {
		return err
	}
	if err := d(ctx, c, data); err != nil {
		return err
	}
	if err := data.verify(ctx, c); err != nil {
		return err
	}
	return c.compareDigests(ctx)
}

// report prints one line about the drill's progress.
func report(topic, format string, args ...any) {
	fmt.Printf("%-10s %s\n", topic, fmt.Sprintf(format, args...))
}
