package harness

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
)

// A router stands at the address that a node gives to all the others. It reads who is calling
// from the handshake, and passes the connection to the Link from that node. So network faults
// also reach the nodes that joined or moved, whom no flag can give a proxy.
type router struct {
	listener net.Listener
	workers  sync.WaitGroup
}

func (n *Node) openRouter(addr string) {
	c := n.cluster
	c.tb.Helper()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		c.tb.Fatal(err)
	}
	r, target := &router{listener: listener}, n.PeerAddr
	n.router = r
	r.workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.workers.Go(func() {
				caller, whole, err := identify(conn)
				if err != nil {
					conn.Close()
					return
				}
				c.linkBetween(caller, n.Name).carry(whole, target)
			})
		}
	})
}

func (r *router) close() {
	r.listener.Close()
	r.workers.Wait()
}

// identify returns the name in a peer's handshake, and the connection with that still to be read.
func identify(conn net.Conn) (name string, whole net.Conn, err error) {
	var read bytes.Buffer
	in := io.TeeReader(conn, &read)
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
	return name, rewound{conn, io.MultiReader(&read, conn)}, err
}

type rewound struct {
	net.Conn
	in io.Reader
}

func (r rewound) Read(p []byte) (int, error) { return r.in.Read(p) }
