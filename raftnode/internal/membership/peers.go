package membership

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// A Peer is a node's name and the address of its peer port.
type Peer struct {
	Name, Addr string
}

// Peers is the list of a cluster's nodes. The first founds the cluster.
type Peers []Peer

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	validHost = regexp.MustCompile(`^[A-Za-z0-9._:%-]{1,254}$`) // the longest name in DNS, with a final dot
)

// CheckName says what is wrong with a node's name, if anything.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q is not a node name: use up to 63 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// ParsePeers reads "name=host:port,name=host:port". It ignores spaces around the
// parts, and commas with nothing between them.
func ParsePeers(list string) (Peers, error) {
	var peers Peers
	for part := range strings.SplitSeq(list, ",") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		p, err := parsePeer(part)
		if err != nil {
			return nil, fmt.Errorf("peer %q: %w", part, err)
		}
		for _, earlier := range peers {
			if earlier.Name == p.Name {
				return nil, fmt.Errorf("the name %s is listed twice", p.Name)
			}
			if earlier.Addr == p.Addr {
				return nil, fmt.Errorf("%s and %s have the same address, %s", earlier.Name, p.Name, p.Addr)
			}
		}
		peers = append(peers, p)
	}
	return peers, nil
}

func parsePeer(text string) (Peer, error) {
	name, addr, ok := strings.Cut(text, "=")
	if !ok || strings.Contains(addr, "=") {
		return Peer{}, errors.New("want name=host:port, with commas between peers")
	}
	p := Peer{strings.TrimSpace(name), strings.TrimSpace(addr)}
	if err := CheckName(p.Name); err != nil {
		return Peer{}, err
	}
	return p, CheckAddr(p.Addr)
}

// CheckAddr says what is wrong with a host:port, if anything.
func CheckAddr(addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return fmt.Errorf("want host:port: %w", err)
	}
	if !validHost.MatchString(host) {
		return fmt.Errorf("%q is not a host name or an IP address", host)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("%q is not a port from 1 to 65535", port)
	}
	return nil
}

// Names returns the peers' names, in order.
func (peers Peers) Names() []string {
	names := make([]string, len(peers))
	for i, p := range peers {
		names[i] = p.Name
	}
	return names
}

// Addrs returns the peers' addresses, by name.
func (peers Peers) Addrs() map[string]string {
	addrs := make(map[string]string, len(peers))
	for _, p := range peers {
		addrs[p.Name] = p.Addr
	}
	return addrs
}
