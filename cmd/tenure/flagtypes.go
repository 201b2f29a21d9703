package main

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/tenuredb/tenure/raftnode"
)

// peerList is the --peers flag.
type peerList struct{ raftnode.Peers }

func (p *peerList) UnmarshalText(text []byte) (err error) {
	p.Peers, err = raftnode.ParsePeers(string(text))
	if err == nil && len(p.Peers) == 0 && strings.TrimSpace(string(text)) != "" {
		return fmt.Errorf("%q names no peer", text)
	}
	return err
}

// nodeName is the --id flag.
type nodeName string

func (n *nodeName) UnmarshalText(text []byte) error {
	*n = nodeName(strings.TrimSpace(string(text)))
	return raftnode.CheckName(string(*n))
}

// A word is a flag whose value must be one word, because clients find it in text that they split at spaces.
type word string

func (w *word) UnmarshalText(text []byte) error {
	*w = word(strings.TrimSpace(string(text)))
	if raftnode.CheckName(string(*w)) != nil {
		return fmt.Errorf("%q is not a name of up to 63 letters, digits, dots, dashes and underscores", text)
	}
	return nil
}

// A hostPort is a flag that holds an address for others to dial.
type hostPort string

func (h *hostPort) UnmarshalText(text []byte) error {
	*h = hostPort(strings.TrimSpace(string(text)))
	if *h == "" {
		return nil
	}
	if err := raftnode.CheckAddr(string(*h)); err != nil {
		return err
	}
	if addr, err := netip.ParseAddrPort(string(*h)); err == nil && addr.Addr().IsUnspecified() {
		return fmt.Errorf("%s is an address to listen on, not one that a client can dial", *h)
	}
	return nil
}

// addrList is the --join flag.
type addrList []string

func (l *addrList) UnmarshalText(text []byte) error {
	*l = strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, addr := range *l {
		if err := raftnode.CheckAddr(addr); err != nil {
			return fmt.Errorf("%q is not the address of a peer port: %w", addr, err)
		}
	}
	return nil
}

// decodePath decodes a flag or argument of type "path". Unlike kong's own decoder it refuses an empty
// path, which usually comes from an unset shell variable. Treating that as "not given" would turn TLS
// off, or start a node in the default directory, without its data.
func decodePath(ctx *kong.DecodeContext, target reflect.Value) error {
	var path string
	if err := ctx.Scan.PopValueInto("file", &path); err != nil {
		return err
	}
	if path == "" {
		return errors.New("the path is empty")
	}
	if path != "-" {
		path = kong.ExpandPath(path)
	}
	target.SetString(path)
	return nil
}
