package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/raftnode"
)

// tenure health in a node's own environment logs in with the node's own files. Those may hold something other
// than what the node is using, and never include a client's certificate. So a node that has such files also
// tells its readiness, and nothing else, to whoever connects to its health socket. That is an abstract Unix
// socket: only the same machine or container can reach it, and it needs no writable directory.

const (
	// maxReadiness is more bytes than any answer has.
	maxReadiness = 64 << 10
	// healthSocketPause bounds the wait for a write, and follows a failed accept.
	healthSocketPause = time.Second
)

// healthSocket returns the name of a node's socket. It comes from the settings, so only a tool that has the same
// ones finds it. There is none for a node without the files, or on a system without abstract sockets.
func healthSocket(listen, certFile, passwordFile string) (name string, ok bool) {
	addr, err := dialAddr(listen)
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", addr, certFile, passwordFile))
	return fmt.Sprintf("@tenure-health-%x", hash[:16]), err == nil && runtime.GOOS == "linux" && certFile+passwordFile != ""
}

// serveHealthSocket answers on the node's health socket, if it has one, until ctx ends or stop is called.
func (c *serveCmd) serveHealthSocket(ctx context.Context, status func() raftnode.Status, log *slog.Logger) (stop func()) {
	name, ok := healthSocket(c.Listen, c.Security.TLSCert, c.Node.Password.RequirepassFile)
	if !ok {
		return func() {}
	}
	ln, err := net.Listen("unix", name)
	if err != nil {
		log.Warn("tenure health will need the credentials that are in use, as it cannot have its own socket", "err", err)
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { ln.Close() })
	var serving sync.WaitGroup
	serving.Go(func() {
		for ctx.Err() == nil {
			conn, err := ln.Accept()
			if err != nil {
				notify.Sleep(ctx, healthSocketPause)
				continue
			}
			s := status()
			_ = conn.SetDeadline(time.Now().Add(healthSocketPause))
			_ = json.NewEncoder(conn).Encode(readiness{Node: s.Name, Leader: s.Leader, Ready: s.Ready, Waiting: s.Waiting})
			conn.Close()
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}
}

// mayLackOwnCredentials reports whether a tool in a node's environment may have failed only because of the
// node's files, or for want of a client's certificate. A port that is closed or silent is a real failure.
func (f remoteFlags) mayLackOwnCredentials(err error) bool {
	if f.ranks.urlRank != notGiven || f.Username != "" {
		return false
	}
	netErr, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err) // by the operator's own --cacert
	_, noPassword := errors.AsType[*noPasswordError](err)
	unreachable := netErr != nil && (netErr.Op == "dial" || netErr.Timeout()) || errors.Is(err, context.DeadlineExceeded)
	kind := rediserr.KindOf(err)
	return kind == rediserr.WrongPass && f.PasswordFile != "" || kind == rediserr.NoReply && !unreachable && !untrusted && !noPassword
}

func (f remoteFlags) askHealthSocket(ctx context.Context) (answer readiness, err error) {
	certFile := os.Getenv("TENURE_TLS_CERT")
	if certFile != "" {
		certFile = kong.ExpandPath(certFile)
	}
	name, ok := healthSocket(cmp.Or(os.Getenv("TENURE_LISTEN"), f.Addr), certFile, f.PasswordFile)
	if !ok {
		return answer, errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", name)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	err = json.NewDecoder(io.LimitReader(conn, maxReadiness)).Decode(&answer)
	return answer, err
}
