package console

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// An order is a browser test's first request. It gets the URL of each node's console, by the node's name.
type order struct {
	Test     string
	Nodes    int
	Shards   int // of one node each, of which the first has every slot
	Password string
	Flags    []string
	TLS      bool
}

// A request is any later one. It gets a list of strings.
type request struct {
	Action   string
	Node     string
	Commands [][][]byte
}

// serveCluster runs one browser test's cluster, as a subtest. If that fails, the connection closes.
func serveCluster(t *testing.T, conn net.Conn) {
	t.Helper()
	defer conn.Close()
	in, out := json.NewDecoder(conn), json.NewEncoder(conn)
	var o order
	if err := in.Decode(&o); err != nil {
		t.Error(err)
		return
	}
	t.Run(o.Test, func(t *testing.T) {
		c := startCluster(t, o)
		err := out.Encode(c.consoles)
		for r := new(request); err == nil && in.Decode(r) == nil; r = new(request) {
			err = out.Encode(c.handle(r))
		}
		if err != nil {
			t.Error(err)
		}
	})
}

// A cluster has a console on every node.
type cluster struct {
	*harness.Cluster
	t        *testing.T
	order    order
	nodes    map[string]*harness.Node
	consoles map[string]string
	trust    *tls.Config // nil without TLS
}

func startCluster(t *testing.T, o order) *cluster {
	t.Helper()
	c := &cluster{t: t, order: o, nodes: map[string]*harness.Node{}, consoles: map[string]string{}}
	scheme := "http://"
	if o.TLS {
		scheme = "https://"
		o.Flags = append(o.Flags, c.certify()...)
	}
	c.Cluster = harness.New(t, harness.Options{Nodes: o.Nodes, Password: o.Password, Flags: o.Flags})
	for _, n := range c.Nodes {
		addr := harness.FreeAddr(t)
		n.Flags = append(n.Flags, "--console-listen", addr)
		c.nodes[n.Name], c.consoles[n.Name] = n, scheme+addr+"/"
	}
	if o.TLS { // the harness can wait only for nodes that it can talk to
		c.Nodes[0].Launch()
		c.WaitFor("an answer over TLS", func() error {
			_, err := c.send(c.Nodes[0], [][]string{{"PING"}})
			return err
		})
	} else {
		c.StartAll()
	}
	if o.Shards > 0 {
		c.addShards()
	}
	return c
}

// addShards makes the cluster the first shard. The others have no console, and their nodes go by n2, n3 and so on.
func (c *cluster) addShards() {
	shards := harness.Shards{c.Cluster}
	for number := 2; number <= c.order.Shards; number++ {
		shard := harness.New(c.t, harness.Options{Nodes: 1, NamePrefix: fmt.Sprint("s", number)})
		shard.StartAll()
		shard.WaitHealthy()
		shards, c.nodes[fmt.Sprint("n", number)] = append(shards, shard), shard.Nodes[0]
	}
	c.WaitHealthy()
	shards.Join()
	shards.WaitSettled()
}

// certify returns the flags for httptest's certificate, which names 127.0.0.1.
func (c *cluster) certify() []string {
	server := httptest.NewTLSServer(nil)
	server.Close()
	c.trust = &tls.Config{RootCAs: x509.NewCertPool()}
	c.trust.RootCAs.AddCert(server.Certificate())
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		c.t.Fatal(err)
	}
	save := func(kind string, der []byte) string {
		path := filepath.Join(c.t.TempDir(), "file.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			c.t.Fatal(err)
		}
		return path
	}
	return []string{"--tls-cert", save("CERTIFICATE", server.Certificate().Raw), "--tls-key", save("PRIVATE KEY", key)}
}

func (c *cluster) handle(r *request) (answer []string) {
	switch r.Action {
	case "leader":
		return []string{c.Leader().Name}
	case "kill":
		c.nodes[r.Node].Kill()
	case "start":
		c.nodes[r.Node].Start()
	case "send":
		commands := make([][]string, len(r.Commands))
		for i, args := range r.Commands {
			for _, arg := range args {
				commands[i] = append(commands[i], string(arg))
			}
		}
		replies, err := c.send(c.Live()[0], commands)
		if err != nil {
			c.t.Fatal(err)
		}
		return replies
	default:
		c.t.Fatalf("there is no action %q", r.Action)
	}
	return nil
}

// send sends a pipeline as the default user, and formats the replies. An error reply is an error.
func (c *cluster) send(n *harness.Node, commands [][]string) ([]string, error) {
	conn, err := c.dial(n)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if c.order.Password != "" {
		if _, err := conn.Do("AUTH", c.order.Password); err != nil {
			return nil, err
		}
	}
	replies, err := conn.Pipeline(commands...)
	formatted := make([]string, len(replies))
	for i, v := range replies {
		if v.IsError() {
			return nil, fmt.Errorf("%s> %.100q: %s", n, commands[i], v.Text)
		}
		formatted[i] = resptest.Format(v)
	}
	return formatted, err
}

func (c *cluster) dial(n *harness.Node) (*resptest.Conn, error) {
	if c.trust == nil {
		return resptest.Dial(n.Addr)
	}
	conn, err := tls.Dial("tcp", n.Addr, c.trust)
	if err != nil {
		return nil, err
	}
	return resptest.NewConn(conn), nil
}
