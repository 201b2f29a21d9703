package console

import (
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/console/inspect"
)

// These limits keep HTTP clients from using up the node's memory or file descriptors.
const (
	maxHeaderBytes = 64 << 10 // browsers also send the cookies of whatever else runs on the host
	maxBodyBytes   = 1 << 20
	readTimeout    = 10 * time.Second
	answerTimeout  = 15 * time.Second
	writeTimeout   = readTimeout + answerTimeout + 5*time.Second
	idleTimeout    = 15 * time.Second
)

//go:embed assets
var assets embed.FS

// Config is the settings of a console.
type Config struct {
	// Link leads to the node.
	Link *Link
	// Node and Version are for display.
	Node, Version string
	// Shard returns the name of the node's shard, or "" while its cluster has none. It is for display too.
	Shard func() string
	// ShardPorts has the port of each shard's console, by the shard's name, if they are all on this host.
	ShardPorts map[string]int
	// Hosts are the names by which a browser may reach a console without TLS, beside localhost and IP addresses.
	Hosts  []string
	Logger *slog.Logger
}

// NewServer returns the console's HTTP server.
func NewServer(cfg Config) *http.Server {
	return &http.Server{
		Handler:        guard(cfg.Hosts, http.MaxBytesHandler(routes(cfg), maxBodyBytes)),
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelDebug),
	}
}

// routes uses POST even to read, which keeps the names of keys out of URLs, and so out of a proxy's log.
func routes(cfg Config) http.Handler {
	a := &api{link: cfg.Link, sessions: newSessions()}
	l := &logins{link: cfg.Link, sessions: a.sessions, lane: newLane(loginsAtOnce), node: cfg.Node, version: cfg.Version, shardPorts: cfg.ShardPorts}
	// Reads of data may have to wait for a leader. They have lanes of their own, so as not to hold up the view of the cluster.
	// So has the list of shards, which waits for any that is down.
	status, data, shards, scans := newLane(requestsAtOnce), newLane(requestsAtOnce), newLane(requestsAtOnce), newScanLane()
	cluster := func(ctx context.Context, conn *redis.Conn, q inspect.ClusterQuery) (inspect.ClusterResult, error) {
		q.Shard = cfg.Shard()
		return inspect.Cluster(ctx, conn, q)
	}

	mux := http.NewServeMux()
	mux.Handle("POST /api/login", jsonRoute(l.logIn))
	mux.Handle("POST /api/logout", jsonRoute(l.logOut))
	mux.Handle("POST /api/cluster", read(a, status, cluster))
	mux.Handle("POST /api/shards", read(a, shards, inspect.Shards))
	mux.Handle("POST /api/slowlog", read(a, status, inspect.Slowlog))
	mux.Handle("POST /api/policies", read(a, data, inspect.Policies))
	mux.Handle("POST /api/key", read(a, data, inspect.Key))
	mux.Handle("POST /api/keys", read(a, scans, inspect.Keys))
	mux.Handle("POST /api/leases", read(a, scans, inspect.Leases))
	mux.Handle("POST /api/survey", readFor(a, scans, (*session).stepSurvey))
	page, _ := fs.Sub(assets, "assets") // it fails only for an invalid name
	mux.Handle("GET /", http.FileServerFS(page))
	return mux
}
