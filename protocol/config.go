package protocol

import (
	"cmp"
	"io/fs"
	"log/slog"
	"math"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/credentials"
)

// Config is the settings of a [Server]. A limit that is zero takes its default.
type Config struct {
	// Limits bound the size of a command.
	Limits command.Limits
	// MaxInline bounds the line of an inline command, in bytes.
	MaxInline int
	// MaxClients bounds the number of open connections, until CONFIG SET changes it.
	MaxClients int
	// ClientTimeout, unless it is 0, is how long a client may be idle, until CONFIG SET changes it.
	// It counts in whole seconds.
	ClientTimeout time.Duration
	// MaxClientMemory bounds the bytes that all connections together make the node hold, beside
	// the largest command or reply that is under way.
	MaxClientMemory int64
	// ReplicaVersion is the release of the Redis replicas, until CONFIG SET changes it. The zero Release names none.
	ReplicaVersion rdb.Release
	// ReplicaBuffer bounds the bytes by which a replica may fall behind. They are apart from MaxClientMemory.
	ReplicaBuffer int64
	// ReplicaTimeout is how long a replica may be silent, or read nothing.
	ReplicaTimeout time.Duration
	// Password, if not nil, is a password of the default user on this node. Clients must then log in.
	Password *acl.Hash
	// ChangingPassword is for such a password that may change. It counts only if Password is nil.
	ChangingPassword *NodePassword
	// Credentials, if not nil, has the node's certificates and secrets, for INFO.
	Credentials *credentials.Watcher
	// LoginByCommonName logs a client in as the user that the CN of its verified certificate names.
	LoginByCommonName bool
	// SlowlogThreshold is the wait from which a command counts as slow.
	SlowlogThreshold time.Duration
	// OnRoundTrip, if not nil, is told how long each round trip through the cluster took. It must not wait.
	OnRoundTrip func(wrote bool, took time.Duration)
	// Stop, if not nil, serves SHUTDOWN. It must lead to [Server.Shutdown], and must not wait for that.
	Stop func()
	// EnableDebug allows the DEBUG command.
	EnableDebug bool
	// MasterName is the name under which SENTINEL knows the cluster.
	MasterName string
	// Sentinel makes the server call itself a sentinel, and serve no data.
	Sentinel bool
	// Observer makes the server one for the console. It takes only reads, which renew no key. Its connections and
	// commands stay out of the figures of ClientPort, which are those that it shows.
	Observer bool
	// ClientPort is the node's server for clients, if this is a sentinel or an observer. A sentinel follows its
	// maxclients and timeout.
	ClientPort *Server
	// Version is Tenure's version, for INFO.
	Version string
	// Dir is the data directory, for CONFIG GET.
	Dir string
	// UnixSocket and UnixSocketPerm describe the Unix socket among the listeners, if any, for CONFIG GET.
	UnixSocket     string
	UnixSocketPerm fs.FileMode
	// Settings are the node's flags, which CONFIG GET shows as further parameters.
	Settings map[string]string
	Logger   *slog.Logger
	// LogLevel is the level of Logger, which CONFIG SET can change.
	LogLevel *slog.LevelVar
	// DroppedLogLines, if not nil, counts the lines that Logger has lost, for INFO.
	DroppedLogLines func() uint64
	// Audit, if not nil, gets a line at level Info for each command that the audit log lists. It must not wait.
	Audit *slog.Logger
}

// The highest values of [Config.MaxClients] and [Config.ClientTimeout].
const (
	MostClients          = 1_000_000
	LongestClientTimeout = math.MaxInt32 * time.Second
)

const (
	defaultMasterName       = "tenure"
	defaultMaxInline        = 64 << 10
	defaultMaxClients       = 10_000
	defaultMaxClientMemory  = 1 << 30
	defaultReplicaBuffer    = 256 << 20
	defaultReplicaTimeout   = time.Minute
	defaultSlowlogThreshold = 100 * time.Millisecond
)

// Tracked keys and the slow log belong to no one connection, so evicting a client would not free
// them. Each keeps to a share of MaxClientMemory instead. These are the divisors.
const (
	trackingShare = 3
	slowlogShare  = 16
)

func (cfg Config) withDefaults() Config {
	defaults := command.DefaultLimits()
	cfg.Limits.String = cmp.Or(cfg.Limits.String, defaults.String)
	cfg.Limits.Command = cmp.Or(cfg.Limits.Command, defaults.Command)
	cfg.Limits.Args = cmp.Or(cfg.Limits.Args, defaults.Args)
	if cfg.Observer {
		cfg.MaxClients, cfg.MaxClientMemory, cfg.ClientTimeout = observerClients, observerMemory, 0
	}
	cfg.MaxInline = cmp.Or(cfg.MaxInline, defaultMaxInline)
	cfg.MaxClients = cmp.Or(cfg.MaxClients, defaultMaxClients)
	cfg.MaxClientMemory = cmp.Or(cfg.MaxClientMemory, defaultMaxClientMemory)
	cfg.ReplicaBuffer = cmp.Or(cfg.ReplicaBuffer, defaultReplicaBuffer)
	cfg.ReplicaTimeout = cmp.Or(cfg.ReplicaTimeout, defaultReplicaTimeout)
	cfg.SlowlogThreshold = cmp.Or(cfg.SlowlogThreshold, defaultSlowlogThreshold)
	cfg.MasterName = cmp.Or(cfg.MasterName, defaultMasterName)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.Audit = cmp.Or(cfg.Audit, slog.New(slog.DiscardHandler))
	cfg.LogLevel = cmp.Or(cfg.LogLevel, new(slog.LevelVar))
	return cfg
}

func (cfg Config) clientLimits() *clientLimits {
	if cfg.Sentinel && cfg.ClientPort != nil {
		return cfg.ClientPort.clients.limits
	}
	limits := new(clientLimits)
	limits.count.Store(int64(cfg.MaxClients))
	limits.idleSeconds.Store(int64(cfg.ClientTimeout / time.Second))
	return limits
}

// sharesNode reports whether the server is a node's second one. Only the first gets the events of the log.
func (cfg Config) sharesNode() bool { return cfg.Sentinel || cfg.Observer }

// mode is what HELLO and INFO call this kind of server.
func (cfg Config) mode(node shardNode) string {
	switch {
	case cfg.Sentinel:
		return "sentinel"
	case node.Shard() != nil:
		return "cluster"
	}
	return "standalone"
}
