package main

import (
	"cmp"
	"crypto/tls"
	"net"
	"strconv"
	"time"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/raftnode"
)

// A nodeSetup is what differs between the nodes of one process: the name, the directory, the ports and the secrets.
type nodeSetup struct {
	name, dir      string
	clients, peers net.Listener
	sentinel, web  net.Listener  // may be nil
	socket         *unixListener // may be nil
	contact        raftnode.Contact

	console      net.Listener // may be nil
	consoleHosts []string
	shardPorts   map[string]int // of the consoles that this process serves, by their shards' names

	founders      raftnode.Peers
	join          []string
	joinOnly      bool
	foundingDelay time.Duration
	peerAddr      string // to give to the other nodes, unless founders does

	credentials *credentials.Watcher // keeps the next three up to date, any of which may be nil
	password    *protocol.NodePassword
	clientTLS   *tls.Config // of the clients' ports
	guard       *raftnode.Guard
	profiling   bool

	authClients       string // --tls-auth-clients, or "" if no certificate is asked for
	loginByCommonName bool
	alwaysAudits      bool // whatever the log level
}

func (f *nodeFlags) raftConfig(setup nodeSetup) raftnode.Config {
	return raftnode.Config{
		Name:            setup.name,
		Dir:             setup.dir,
		Listener:        setup.peers,
		Peers:           setup.founders,
		Join:            setup.join,
		JoinOnly:        setup.joinOnly,
		FoundingDelay:   setup.foundingDelay,
		SharedSettings:  f.sharedSettings(setup),
		Addr:            setup.peerAddr,
		Guard:           setup.guard,
		Credentials:     setup.credentials,
		MaxMemory:       int64(f.Maxmemory),
		MaxMemoryPolicy: f.MaxmemoryPolicy,
		HoldVersion:     versions.Version(f.HoldVersion),
		Contact:         setup.contact,
		Limits:          f.limits(),
		RequestTimeout:  f.RequestTimeout,
		ElectionTimeout: f.ElectionTimeout,
		SnapshotBytes:   int64(f.SnapshotBytes),
		MinFreeDisk:     int64(f.MinFreeDisk),
		Fatal:           fatal,
	}
}

// serverConfig describes the server for clients. Those of the sentinel port and the console derive from it.
func (f *nodeFlags) serverConfig(setup nodeSetup) protocol.Config {
	cfg := protocol.Config{
		Limits:           f.limits(),
		MaxInline:        int(f.MaxInlineSize),
		MaxClients:       f.MaxClients,
		ClientTimeout:    f.ClientTimeout,
		MaxClientMemory:  int64(f.MaxClientMemory),
		ReplicaVersion:   f.ReplicaVersion,
		ReplicaBuffer:    int64(f.ReplicaBuffer),
		ReplicaTimeout:   f.ReplicaTimeout,
		ChangingPassword: setup.password,
		Credentials:      setup.credentials,
		SlowlogThreshold: f.SlowlogThreshold,
		EnableDebug:      f.EnableDebugCommand,
		MasterName:       string(f.MasterName),
		Version:          version(),
		Dir:              setup.dir,
		Settings:         f.settings(),
		DroppedLogLines:  queuedStderr.Dropped,

		LoginByCommonName: setup.loginByCommonName,
	}
	cfg.Settings["tls-auth-clients"] = cmp.Or(setup.authClients, "no")
	return cfg
}

// sharedSettings are those that the members compare. For the password, they tell only whether there is one.
func (f *nodeFlags) sharedSettings(setup nodeSetup) map[string]string {
	settings := f.settings()
	settings["maxmemory"] = strconv.FormatInt(int64(f.Maxmemory), 10)
	settings["maxmemory-policy"] = f.MaxmemoryPolicy.String()
	settings["master-name"] = string(f.MasterName)
	settings["requirepass"] = "unset"
	if setup.password != nil {
		settings["requirepass"] = "set"
	}
	return settings
}
