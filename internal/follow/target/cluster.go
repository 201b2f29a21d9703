package target

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
)

const (
	// memberDialTimeout is short, because behind a proxy no member may be reachable at its own address.
	memberDialTimeout = time.Second
	// After each failure in an outage, the wait grows by retryStep, up to longestRetryWait.
	retryStep        = 10 * time.Millisecond
	longestRetryWait = 500 * time.Millisecond
)

var errOtherCluster = errors.New("it is not a node of the same Tenure cluster")

// A Cluster is the target. Any goroutine may use it.
type Cluster struct {
	// ID is its raft_cluster_id.
	ID string

	limits limits
	given  redis.Options // the operator's
	outage notify.Value[error]

	mu      sync.Mutex
	routes  []route // the first is the operator's
	current int     // the route to use
}

// A route is a way to connect to the cluster.
type route struct {
	addr string
	host string // the name that the node's certificate must have, if that is not the operator's
}

// Outage returns the latest failure of a [Control] to reach the cluster, or nil if it has answered since.
func (c *Cluster) Outage() error { return c.outage.Load() }

// setMembers gives the addresses that the members advertise.
func (c *Cluster) setMembers(addrs []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	inUse := c.routes[c.current]
	c.routes = c.routes[:1]
	for _, addr := range addrs {
		host, _, err := net.SplitHostPort(addr)
		if err != nil || addr == c.given.Addr {
			continue
		}
		c.routes = append(c.routes, route{addr: addr})
		if tls := c.given.TLSConfig; tls != nil && tls.ServerName != host { // the members may share a certificate, or not
			c.routes = append(c.routes, route{addr, host})
		}
	}
	c.current = max(0, slices.Index(c.routes, inUse))
}

// route returns the route to use, and its options.
func (c *Cluster) route() (route, *redis.Options) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, o := c.routes[c.current], c.given
	if c.current > 0 {
		o.Network, o.Addr, o.DialTimeout = "tcp", r.addr, memberDialTimeout
	}
	if r.host != "" {
		o.TLSConfig = o.TLSConfig.Clone()
		o.TLSConfig.ServerName = r.host
	}
	return r, &o
}

// failOver moves on from a route that has failed, and waits for a time that grows with the failures in a row.
func (c *Cluster) failOver(ctx context.Context, from route, failures int) error {
	c.mu.Lock()
	if c.routes[c.current] == from { // another connection may have moved on already
		c.current = (c.current + 1) % len(c.routes)
	}
	c.mu.Unlock()
	notify.Sleep(ctx, min(time.Duration(failures)*retryStep, longestRetryWait))
	return ctx.Err()
}

// isOutage reports whether the command may succeed if it is sent again.
func isOutage(err error) bool {
	kind := rediserr.KindOf(err)
	return kind == rediserr.NoReply || kind == rediserr.Unavailable || kind == rediserr.Uncertain
}
