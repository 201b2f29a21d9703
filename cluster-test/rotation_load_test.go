package clustertest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A clientLogin is all that a client needs to get in.
type clientLogin struct {
	tls      *tls.Config
	password string
}

func (l clientLogin) connect(addr string) (*resptest.Conn, error) {
	secure, err := tls.DialWithDialer(&net.Dialer{Timeout: harness.Timeout}, "tcp", addr, l.tls)
	if err != nil {
		return nil, err
	}
	conn := resptest.NewConn(secure)
	v, err := conn.Do("AUTH", l.password)
	if v.IsError() {
		err = errors.New(v.Text)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// loadPace is the least time between two writes of one counter. It leaves the processors to other tests.
const loadPace = 20 * time.Millisecond

// A counterLoad has two counters on each node. One keeps its connection, and the other makes a new one for
// each write. Neither ever tries again, and each reply must be the next number.
type counterLoad struct {
	running  *errgroup.Group
	stop     context.CancelFunc
	counters []*loadCounter

	mu    sync.RWMutex // held for reading while a client logs in
	login clientLogin
}

type loadCounter struct {
	key, addr  string
	reconnects bool
	acked      atomic.Int64
	slowest    time.Duration
	failure    atomic.Pointer[error]
}

func startCounterLoad(ctx context.Context, nodes []*harness.Node, login clientLogin) *counterLoad {
	l := &counterLoad{running: new(errgroup.Group), login: login}
	ctx, l.stop = context.WithCancel(ctx)
	for _, n := range nodes {
		for _, reconnects := range []bool{false, true} {
			c := &loadCounter{key: fmt.Sprint(n, " reconnects:", reconnects), addr: n.Addr, reconnects: reconnects}
			l.counters = append(l.counters, c)
			l.running.Go(func() error {
				err := l.count(ctx, c)
				c.failure.Store(&err)
				return err
			})
		}
	}
	return l
}

func (l *counterLoad) count(ctx context.Context, c *loadCounter) (err error) {
	pace := time.NewTicker(loadPace)
	defer pace.Stop()
	var conn *resptest.Conn
	for ; ctx.Err() == nil; <-pace.C {
		began := time.Now()
		if conn == nil || c.reconnects {
			l.mu.RLock()
			conn, err = l.login.connect(c.addr)
			l.mu.RUnlock()
			if err != nil {
				return fmt.Errorf("%s: %w", c.key, err)
			}
		}
		v, err := conn.Do("INCR", c.key)
		if c.reconnects {
			conn.Close()
		}
		if err != nil || v.Int != c.acked.Load()+1 {
			return errors.Join(fmt.Errorf("%s: after %d came %s", c.key, c.acked.Load(), resptest.Format(v)), err)
		}
		c.acked.Add(1)
		c.slowest = max(c.slowest, time.Since(began))
	}
	if conn != nil {
		conn.Close()
	}
	return nil
}

// moveClients returns once no client is still logging in as before.
func (l *counterLoad) moveClients(login clientLogin) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.login = login
}

// progress returns a check that passes once every counter has begun and finished a further write, or has failed.
func (l *counterLoad) progress() func() error {
	var goals []int64
	for _, c := range l.counters {
		goals = append(goals, c.acked.Load()+2)
	}
	return func() error {
		for i, c := range l.counters {
			if c.acked.Load() < goals[i] && c.failure.Load() == nil {
				return fmt.Errorf("%s is at %d", c.key, c.acked.Load())
			}
		}
		return nil
	}
}

func (l *counterLoad) finish() error {
	l.stop()
	return l.running.Wait()
}
