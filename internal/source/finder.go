package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
)

// A Kind says what a source's address leads to.
type Kind int

// The kinds of source.
const (
	Standalone Kind = iota // a master or a replica
	Sentinel
	Cluster
)

// An Address says how to reach a source.
type Address struct {
	// Server leads to a standalone server, a sentinel or a node of a Redis Cluster. Its credentials are
	// those of the masters.
	Server redis.Options
	// MasterName chooses among the masters that a sentinel watches. It may be empty if there is only one.
	MasterName string
	// SentinelUsername and SentinelPassword log in to a sentinel. Without them, the credentials of Server are
	// tried, and then none.
	SentinelUsername, SentinelPassword string
}

// A Layout is what a source consists of at one moment.
type Layout struct {
	Kind Kind
	// Masters has one element, except in a Redis Cluster, where they are ordered by their first slots.
	Masters []Master
}

// Names returns the names of the masters.
func (l Layout) Names() []string {
	names := make([]string, len(l.Masters))
	for i, m := range l.Masters {
		names[i] = m.Name
	}
	return names
}

// A Finder finds the masters of one source. It remembers the other sentinels or nodes that it has been
// told of, and asks them if the address that it was given stops answering. It is safe for concurrent use.
type Finder struct {
	address Address

	mu    sync.Mutex
	known knowledge
}

// knowledge is the outcome of a search that succeeded.
type knowledge struct {
	layout     Layout
	informants []string // the addresses of the sentinels or nodes, beginning with the one that answered
	masterName string   // by which the sentinels know the master
}

// maxInformants bounds how many servers one search asks for the layout.
const maxInformants = 16

// NewFinder returns a Finder. It connects to nothing yet.
func NewFinder(address Address) *Finder {
	return &Finder{address: address, known: knowledge{informants: []string{address.Server.Addr}, masterName: address.MasterName}}
}

// String names the source, without credentials. It depends only on the [Address].
func (f *Finder) String() string {
	if f.address.MasterName == "" {
		return f.address.Server.Addr
	}
	return f.address.Server.Addr + "/" + f.address.MasterName
}

// Find returns the source's present masters, each of which has just answered. During a failover, or
// while a cluster's slots move or lack a master, the error is an [*UnavailableError].
func (f *Finder) Find(ctx context.Context) (Layout, error) {
	f.mu.Lock()
	known := f.known
	f.mu.Unlock()
	var firstErr error
	for _, informant := range known.informants {
		found, err := f.ask(ctx, informant, known)
		if err == nil {
			f.remember(informant, found)
			return found.layout, nil
		}
		if firstErr == nil {
			firstErr = err
		}
		if !IsUnavailable(firstErr) || errors.Is(err, ErrSlotsMoving) {
			break
		}
	}
	return Layout{}, firstErr
}

func (f *Finder) remember(informant string, found knowledge) {
	informants := []string{informant}
	for _, addr := range append([]string{f.address.Server.Addr}, found.informants...) {
		if len(informants) < maxInformants && !slices.Contains(informants, addr) {
			informants = append(informants, addr)
		}
	}
	found.informants = informants
	f.mu.Lock()
	defer f.mu.Unlock()
	f.known = found
}

// ask has one server say what the source consists of.
func (f *Finder) ask(ctx context.Context, addr string, known knowledge) (knowledge, error) {
	o, info, err := f.logIn(ctx, addr)
	if err != nil {
		return knowledge{}, err
	}
	kind := info.kind()
	switch {
	case known.layout.Masters != nil && kind != known.layout.Kind:
		return knowledge{}, fmt.Errorf("%s is no longer the kind of server that it was", addr)
	case kind == Sentinel:
		return askSentinel(ctx, o, f.address.Server, known)
	case f.address.MasterName != "" || f.address.hasSentinelLogin():
		return knowledge{}, fmt.Errorf("%s is not a sentinel: leave out --from-master and the sentinel's credentials", addr)
	case kind == Cluster:
		return askCluster(ctx, o, f.address.Server)
	}
	return knowledge{layout: Layout{Standalone, []Master{soleMaster(o, info)}}}, nil
}

func (a Address) hasSentinelLogin() bool { return a.SentinelUsername != "" || a.SentinelPassword != "" }

// logIn returns the options with which the server at addr answers, and its INFO.
func (f *Finder) logIn(ctx context.Context, addr string) (redis.Options, infoSections, error) {
	o := OptionsAt(f.address.Server, addr)
	if f.address.hasSentinelLogin() {
		o.Username, o.Password = f.address.SentinelUsername, f.address.SentinelPassword
	}
	info, err := askInfo(ctx, o)
	if !IsWrongLogin(err) || f.address.hasSentinelLogin() {
		return o, info, err
	}
	// Sentinels often have no users, although their master has.
	o.Username, o.Password = "", ""
	open, _ := askInfo(ctx, o)
	if open.kind() == Sentinel {
		return o, open, nil
	}
	return o, nil, err
}
