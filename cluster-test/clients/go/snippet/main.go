// Command snippet runs the Go block of docs/recipes.md. The package cluster-test/clients describes
// its command line.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/redis/go-redis/v9"
)

// go-redis
func reward(ctx context.Context, r *redis.Client, user, request string) (int64, error) {
	rate, err := r.Do(ctx, "CL.THROTTLE", "rate:"+user, 4, 10, 3600).Int64Slice()
	if err != nil {
		return 0, err
	}
	if rate[0] == 1 {
		return 0, errors.New("too many requests")
	}
	lock, owner := "lock:"+user, rand.Text()
	token, err := r.Do(ctx, "LEASE", "ACQUIRE", lock, owner, 30000, "BLOCK", 500).Int64()
	if errors.Is(err, redis.Nil) {
		return 0, errors.New("locked")
	}
	if err != nil {
		return 0, err
	}
	defer r.Do(context.WithoutCancel(ctx), "LEASE", "RELEASE", lock, owner)
	return r.Do(ctx, "ONCE", "request:"+request, 600000, "FENCED", lock, token, "INCRBY", "points:"+user, 5).Int64()
}

func main() {
	r := redis.NewClient(&redis.Options{Addr: os.Args[1]})
	for _, request := range os.Args[2:] {
		if points, err := reward(context.Background(), r, "ada", request); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(points)
		}
	}
}
