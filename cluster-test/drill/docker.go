package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
)

// A container is where compose runs one node.
type container struct {
	id       string
	peerName string // the host name by which the other nodes call it
	network  string // the Docker network on which that name exists
	addr     string // the published client port
}

// inspection is the part of `docker inspect` that the drills need.
type inspection struct {
	State           struct{ Running bool }
	NetworkSettings struct {
		Ports    map[string][]struct{ HostIP, HostPort string }
		Networks map[string]struct {
			Aliases   []string
			IPAddress string
		}
	}
}

func docker(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("docker %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}

func findContainer(ctx context.Context, service string) (c container, err error) {
	c.peerName = service + "-peer"
	c.id, err = docker(ctx, "compose", "ps", "--quiet", service)
	if err != nil {
		return c, err
	}
	if c.id == "" {
		return c, fmt.Errorf("%s is not running. Run scripts/cluster.sh up", service)
	}
	seen, err := c.inspect(ctx)
	if err != nil {
		return c, err
	}
	for name, network := range seen.NetworkSettings.Networks {
		if slices.Contains(network.Aliases, c.peerName) {
			c.network = name
		}
	}
	ports := seen.NetworkSettings.Ports["6379/tcp"]
	if c.network == "" || len(ports) == 0 {
		return c, fmt.Errorf("%s lacks its peer network or its published port. Run scripts/cluster.sh down, then up", service)
	}
	c.addr = net.JoinHostPort(ports[0].HostIP, ports[0].HostPort)
	return c, nil
}

func (c container) inspect(ctx context.Context) (seen inspection, err error) {
	out, err := docker(ctx, "inspect", "--format", "{{json .}}", c.id)
	if err != nil {
		return seen, err
	}
	err = json.Unmarshal([]byte(out), &seen)
	return seen, err
}

func (c container) peerIP(ctx context.Context) (netip.Addr, error) {
	seen, err := c.inspect(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	return netip.ParseAddr(seen.NetworkSettings.Networks[c.network].IPAddress)
}

// kill sends SIGKILL. Docker takes that for a manual stop, and does not restart the container.
func (c container) kill(ctx context.Context) error {
	_, err := docker(ctx, "kill", c.id)
	return err
}

// cutOff drops the container's peer traffic silently: neither side sees a connection close.
func (c container) cutOff(ctx context.Context) error {
	_, err := docker(ctx, "network", "disconnect", c.network, c.id)
	return err
}

// restore undoes kill and cutOff, if need be.
func (c container) restore(ctx context.Context) error {
	seen, err := c.inspect(ctx)
	if err != nil {
		return err
	}
	if _, connected := seen.NetworkSettings.Networks[c.network]; !connected {
		if _, err := docker(ctx, "network", "connect", "--alias", c.peerName, c.network, c.id); err != nil {
			return err
		}
	}
	if !seen.State.Running {
		_, err = docker(ctx, "start", c.id)
	}
	return err
}
