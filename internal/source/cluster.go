package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/slots"
)

// ErrSlotsMoving is wrapped by the [*UnavailableError] for a Redis Cluster in which a slot is migrating.
var ErrSlotsMoving = errors.New("the cluster is being resharded")

// askedAtOnce bounds how many masters are asked to confirm their slots at a time.
const askedAtOnce = 16

// askCluster has a node of a Redis Cluster name the masters. Their options are derived from given.
func askCluster(ctx context.Context, node, given redis.Options) (knowledge, error) {
	client, disconnect := Connect(ctx, node)
	defer disconnect()
	ranges, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6.2 lacks CLUSTER SHARDS
	if err != nil {
		return knowledge{}, askFailed(ctx, node.Addr, err)
	}
	slices.SortFunc(ranges, func(a, b redis.ClusterSlot) int { return cmp.Compare(a.Start, b.Start) })
	var masters []Master
	var informants []string
	var covered slots.Set
	slotsAt := map[string]*slots.Set{}
	for _, r := range ranges {
		for i, server := range r.Nodes { // the master comes first
			addr := completeAddr(server.Addr, node.Addr)
			informants = append(informants, addr)
			if i > 0 {
				continue
			}
			if slotsAt[addr] == nil {
				slotsAt[addr] = new(slots.Set)
				masters = append(masters, Master{Options: OptionsAt(given, addr), Slots: slotsAt[addr]})
			}
			addSlots(slotsAt[addr], r.Start, r.End)
			addSlots(&covered, r.Start, r.End)
		}
	}
	missing := slots.All().Without(covered).Ranges()
	if len(missing) > 0 {
		return knowledge{}, &UnavailableError{fmt.Errorf("%s is a node of a Redis Cluster in which slot %d has no master", node.Addr, missing[0].First)}
	}
	var asking errgroup.Group
	asking.SetLimit(askedAtOnce)
	for i := range masters {
		masters[i].Name = nameOf(masters[i].Slots)
		asking.Go(func() error { return confirmSlots(ctx, &masters[i]) })
	}
	return knowledge{layout: Layout{Cluster, masters}, informants: informants}, asking.Wait()
}

// completeAddr supplies the host for a node that does not know its own, as the only node of a cluster may not.
func completeAddr(addr, asked string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || host == "?" {
		host, _, _ = net.SplitHostPort(asked)
	}
	return net.JoinHostPort(host, port)
}

// confirmSlots checks that a master agrees about its slots, and notes its release. Only a master itself
// knows which of its slots are migrating.
func confirmSlots(ctx context.Context, m *Master) error {
	client, disconnect := Connect(ctx, m.Options)
	defer disconnect()
	pipe := client.Pipeline()
	nodes, info := pipe.ClusterNodes(ctx), pipe.InfoMap(ctx)
	if _, err := pipe.Exec(ctx); err != nil {
		return askFailed(ctx, m.Options.Addr, err)
	}
	m.PredatesRedis7 = infoSections(info.Val()).predatesRedis7()
	_, m.IsTenure = info.Val()["Raft"]
	own, err := ownSlots(nodes.Val())
	if err == nil && own != *m.Slots {
		err = errors.New("it does not have the slots that the cluster lists for it, as happens during a failover")
	}
	if err != nil {
		return &UnavailableError{fmt.Errorf("the master %s: %w", m.Options.Addr, err)}
	}
	return nil
}

// ownSlots returns the slots of the node that gave a reply to CLUSTER NODES.
func ownSlots(nodes string) (own slots.Set, err error) {
	const flagsAt, slotsFrom = 2, 8
	for line := range strings.Lines(nodes) {
		fields := strings.Fields(line)
		if len(fields) < slotsFrom || !strings.Contains(fields[flagsAt], "myself") {
			continue
		}
		for _, field := range fields[slotsFrom:] {
			first, last, _ := strings.Cut(field, "-")
			if slot, migrates := strings.CutPrefix(first, "["); migrates {
				return own, fmt.Errorf("%w: slot %s is migrating", ErrSlotsMoving, slot)
			}
			from, fromErr := strconv.Atoi(first)
			to, toErr := strconv.Atoi(cmp.Or(last, first))
			if fromErr != nil || toErr != nil {
				return own, fmt.Errorf("CLUSTER NODES has %q for a range of slots", field)
			}
			addSlots(&own, from, to)
		}
	}
	return own, nil
}
