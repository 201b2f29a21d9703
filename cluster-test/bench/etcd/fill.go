package main

import (
	"context"
	"io"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

// maxOperations is the most that etcd allows in a transaction by default.
const maxOperations = 128

// fill writes all the keys in a scattered order, under one lease of an hour. It calls underWay
// when a tenth of them are sent.
func fill(ctx context.Context, client *clientv3.Client, underWay func()) error {
	const stride = 1_000_000_007 // a prime, so that every key comes once
	lease, err := client.Grant(ctx, 3600)
	if err != nil {
		return err
	}
	underWay = sync.OnceFunc(underWay)
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(16)
	for from := 0; from < *keys; from += maxOperations {
		var puts []clientv3.Op
		for i := from; i < min(from+maxOperations, *keys); i++ {
			puts = append(puts, clientv3.OpPut(key(i*stride%*keys), value, clientv3.WithLease(lease.ID)))
		}
		requests.Go(func() error {
			_, err := client.Txn(ctx).Then(puts...).Commit()
			return err
		})
		if from+len(puts) >= *keys/10 {
			underWay()
		}
	}
	return requests.Wait()
}

func overwriteAndSnapshot(ctx context.Context, client *clientv3.Client) error {
	jobs, ctx := errgroup.WithContext(ctx)
	snapshot := func() error {
		response, err := client.SnapshotWithVersion(ctx)
		if err != nil {
			return err
		}
		defer response.Snapshot.Close()
		_, err = io.Copy(io.Discard, response.Snapshot)
		return err
	}
	jobs.Go(func() error { return fill(ctx, client, func() { jobs.Go(snapshot) }) })
	return jobs.Wait()
}
