package harness

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
)

// A proxy listens at the peer address that a node advertises. It reads the caller's name from the
// handshake of each connection, and hands the connection to the Link from that caller. Because
// all callers use one address, network faults also reach nodes that join or move later.
type proxy struct {
	listener net.Listener
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// openProxy puts a proxy at addr in front of the node's peer port.
func (n *Node) openProxy(addr string) {
	c := n.cluster
	c.tb.Helper()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		c.tb.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	p, target := &proxy{listener: listener, stop: stop}, n.PeerAddr
	n.proxy = p
	p.workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.workers.Go(func() {
				caller, unread, err := readCaller(ctx, conn)
				if err != nil {
					conn.Close()
					return
				}
				c.linkBetween(caller, n.Name).forward(unread, target)
			})
		}
	})
}

// close stops accepting connections. Those that a Link has taken over stay open.
func (p *proxy) close() {
	p.listener.Close()
	p.stop()
	p.workers.Wait()
}

// readCaller returns the node name in a peer's handshake, and a connection from which the
// handshake can be read again. It gives up when ctx ends, because the caller may be paused.
func readCaller(ctx context.Context, conn net.Conn) (name string, unread net.Conn, err error) {
	keepOpen := context.AfterFunc(ctx, func() { conn.Close() })
	defer keepOpen()

	var handshake bytes.Buffer
	in := io.TeeReader(conn, &handshake)
	head := make([]byte, len("TENURE-PEER-1")+2)
	if _, err := io.ReadFull(in, head); err != nil {
		return "", nil, err
	}
	body := make([]byte, binary.BigEndian.Uint16(head[len(head)-2:]))
	if _, err := io.ReadFull(in, body); err != nil {
		return "", nil, err
	}
	var hello struct {
		From string `json:"from"`
	}
	err = json.Unmarshal(body, &hello)
	name, _, _ = strings.Cut(hello.From, "/")
	return name, replayedConn{conn, io.MultiReader(&handshake, conn)}, err
}

// A replayedConn is a connection whose reads begin with bytes that were already taken from it.
type replayedConn struct {
	net.Conn
	in io.Reader
}

func (r replayedConn) Read(p []byte) (int, error) { return r.in.Read(p) }
