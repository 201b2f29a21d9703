// Package web serves a node's HTTP routes: health checks, metrics and, if enabled, profiles.
// The port has no password, so the routes change nothing and show no key, value or password.
package web

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

// These limits keep HTTP clients from using up the node's memory or file descriptors.
const (
	maxConns       = 256
	maxHeaderBytes = 8 << 10
	readTimeout    = 2 * time.Second
	writeTimeout   = time.Minute // pprof adds the duration of a profile to this
)

// NewServer returns an HTTP server for the node that m describes. It serves /debug/pprof/ only if
// profiling is set.
func NewServer(m *Metrics, profiling bool, log *slog.Logger) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, m.Durations, m.Syncs, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		status := m.Node.Status()
		if status.Ready {
			fmt.Fprintln(w, "ready")
		} else {
			http.Error(w, "not ready: "+status.Waiting, http.StatusServiceUnavailable)
		}
	})
	if profiling {
		// pprof.Cmdline is left out, because the command line may hold secrets.
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	server := &http.Server{
		Handler: mux, MaxHeaderBytes: maxHeaderBytes, ReadTimeout: readTimeout, WriteTimeout: writeTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	server.SetKeepAlivesEnabled(false) // idle connections would count toward maxConns
	return server
}

// LimitListener returns a listener that keeps at most maxConns connections open. Further clients wait.
func LimitListener(ln net.Listener) net.Listener { return netutil.LimitListener(ln, maxConns) }
