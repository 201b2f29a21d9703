// Drill injects one fault into the running cluster of compose.yaml, tells what it
// sees, heals the cluster, and exits with 1 if a promise broke.
//
// It runs in the directory of compose.yaml; run.sh sees to that.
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

// A drill injects its fault into a cluster that holds the items of a stock.
type drill func(context.Context, cluster, *stock) error

func main() {
	drills := map[string]drill{"failover": failover, "partition": partition, "readdress": readdress}
	if len(os.Args) != 2 || drills[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: drill failover|partition|readdress")
		os.Exit(2)
	}
	logging.Disable() // go-redis would print the errors that it also returns

	name := os.Args[1]
	if err := run(drills[name]); err != nil {
		tell("FAIL", "%s: %v", name, err)
		os.Exit(1)
	}
	tell("PASS", "%s", name)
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

	s := newStock()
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
		err = errors.Join(err, s.remove(ctx, c[0]))
	}()
	if err := s.write(ctx, c); err != nil {
		return err
	}
	if err := d(ctx, c, s); err != nil {
		return err
	}
	if err := s.verify(ctx, c); err != nil {
		return err
	}
	return c.compareDigests(ctx)
}

// tell prints one line of the drill's story.
func tell(topic, format string, args ...any) {
	fmt.Printf("%-10s %s\n", topic, fmt.Sprintf(format, args...))
}
