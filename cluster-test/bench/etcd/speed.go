package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

// An operation is what a load does with one key.
type operation func(key string, lease clientv3.LeaseID) clientv3.Op

var operations = map[string]operation{
	"put": func(key string, lease clientv3.LeaseID) clientv3.Op {
		return clientv3.OpPut(key, value, clientv3.WithLease(lease))
	},
	"put-field": func(key string, lease clientv3.LeaseID) clientv3.Op {
		return clientv3.OpPut(fmt.Sprintf("%s/field:%012d", key, rand.IntN(*keys)), value, clientv3.WithLease(lease))
	},
	"get": func(key string, _ clientv3.LeaseID) clientv3.Op { return clientv3.OpGet(key) },
}

// A speed is operations a second, and the latency of a request in milliseconds.
type speed struct{ Rate, P50, P99 float64 }

// measureSpeed runs a load. Its clients share a connection and a lease, which is fastest in etcd.
func measureSpeed(ctx context.Context, client *clientv3.Client, op operation) (speed, error) {
	lease, err := client.Grant(ctx, 300)
	if err != nil {
		return speed{}, err
	}
	latencies := make([][]time.Duration, *clients)
	workers, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for i := range latencies {
		workers.Go(func() error {
			for time.Since(began) < *duration {
				var ops []clientv3.Op
				for _, k := range drawKeys() {
					ops = append(ops, op(key(k), lease.ID))
				}
				sent := time.Now()
				if err := request(ctx, client, ops); err != nil {
					return err
				}
				latencies[i] = append(latencies[i], time.Since(sent))
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return speed{}, err
	}
	took := time.Since(began)
	all := slices.Concat(latencies...)
	slices.Sort(all)
	percentile := func(p int) float64 { return all[(len(all)-1)*p/100].Seconds() * 1000 }
	return speed{float64(len(all)**batch) / took.Seconds(), percentile(50), percentile(99)}, nil
}

// drawKeys draws those of one request. They differ, because a transaction may write a key only once.
func drawKeys() (drawn []int) {
	for len(drawn) < min(*batch, *keys) {
		k := rand.IntN(*keys)
		if !slices.Contains(drawn, k) {
			drawn = append(drawn, k)
		}
	}
	return drawn
}

var errMissing = errors.New("a key that was written is missing")

// request sends one operation by itself, and several as a transaction.
func request(ctx context.Context, client *clientv3.Client, ops []clientv3.Op) error {
	if len(ops) == 1 {
		response, err := client.Do(ctx, ops[0])
		if err == nil && ops[0].IsGet() && response.Get().Count != 1 {
			return errMissing
		}
		return err
	}
	response, err := client.Txn(ctx).Then(ops...).Commit()
	if err != nil {
		return err
	}
	for i, r := range response.Responses {
		if ops[i].IsGet() && r.GetResponseRange().Count != 1 {
			return errMissing
		}
	}
	return nil
}
