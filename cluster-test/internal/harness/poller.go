package harness

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/internal/resptest"
)

// A poller asks nodes the same questions over and over, on one connection to each. A new
// connection for every question would cost both sides more than the question itself.
//
// A poller lasts for one wait only, so that tests which count a node's clients do not see it.
// The zero value is ready to use.
type poller struct{ conns map[*Node]*resptest.Conn }

func (p *poller) info(n *Node) (Info, error) {
	text, err := p.ask(n, "INFO", "raft")
	if err != nil {
		return nil, err
	}
	return ParseInfo(text), nil
}

// ask returns the text of a command's reply. An error reply counts as an error.
// After any error, the next question goes on a new connection.
func (p *poller) ask(n *Node, args ...string) (string, error) {
	text, err := p.send(n, args)
	if err != nil {
		p.hangUp(n)
		return "", fmt.Errorf("%s> %s: %w", n, strings.Join(args, " "), err)
	}
	return text, nil
}

func (p *poller) send(n *Node, args []string) (string, error) {
	if p.conns[n] == nil {
		conn, err := n.connect()
		if err != nil {
			return "", err
		}
		if p.conns == nil {
			p.conns = map[*Node]*resptest.Conn{}
		}
		p.conns[n] = conn
	}
	v, err := p.conns[n].Do(args...)
	if v.IsError() {
		return "", errors.New(v.Text)
	}
	return v.Text, err
}

func (p *poller) hangUp(n *Node) {
	if conn, ok := p.conns[n]; ok {
		conn.Close()
		delete(p.conns, n)
	}
}

func (p *poller) close() {
	for n := range p.conns {
		p.hangUp(n)
	}
}
