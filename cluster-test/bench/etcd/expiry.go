package main

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

// keysPerLease keeps the load below the 1,000 leases a second that etcd revokes at most.
const keysPerLease = 20

// expiryDelays lets the keys fall due over the duration, and returns how late a watch learns of each.
// A lease's time to live is in whole seconds, so the leases are granted at even intervals.
func expiryDelays(ctx context.Context, client *clientv3.Client) ([]time.Duration, error) {
	ttl := (*duration + 2*time.Second).Truncate(time.Second)
	jobs, ctx := errgroup.WithContext(ctx)
	deletions := client.Watch(ctx, "due:", clientv3.WithPrefix(), clientv3.WithFilterPut())
	name := func(i int) string { return fmt.Sprint("due:", i) }
	deadlines := make([]time.Time, *keys)
	began := time.Now()
	for from := 0; from < *keys; from += keysPerLease {
		time.Sleep(time.Until(began.Add(*duration / time.Duration(*keys) * time.Duration(from))))
		jobs.Go(func() error {
			lease, err := client.Grant(ctx, int64(ttl.Seconds()))
			if err != nil {
				return err
			}
			deadline := time.Now().Add(ttl) // a little after the true one, which is in etcd's favour
			var puts []clientv3.Op
			for i := from; i < min(from+keysPerLease, *keys); i++ {
				deadlines[i] = deadline
				puts = append(puts, clientv3.OpPut(name(i), value, clientv3.WithLease(lease.ID)))
			}
			return request(ctx, client, puts)
		})
	}
	deleted := map[string]time.Time{}
	jobs.Go(func() error {
		for response := range deletions {
			if err := response.Err(); err != nil {
				return err
			}
			for _, event := range response.Events {
				deleted[string(event.Kv.Key)] = time.Now()
			}
			if len(deleted) == *keys {
				return nil
			}
		}
		return fmt.Errorf("the watch ended after %d of %d deletions", len(deleted), *keys)
	})
	if err := jobs.Wait(); err != nil {
		return nil, err
	}
	delays := make([]time.Duration, *keys)
	for i, deadline := range deadlines {
		delays[i] = deleted[name(i)].Sub(deadline)
	}
	return delays, nil
}
