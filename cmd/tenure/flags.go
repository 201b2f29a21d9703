package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/protocol"
)

// nodeFlags are the settings that serve and dev share.
type nodeFlags struct {
	RequestTimeout  time.Duration `group:"Tuning" default:"5s" help:"How long a command waits for a leader and a majority before it fails."`
	ElectionTimeout time.Duration `group:"Tuning" default:"200ms" help:"Silence from the leader after which the others elect a new one. Keep it at ten round trips or more."`
	SnapshotBytes   byteSize      `group:"Tuning" default:"64MiB" help:"Least growth of the log between snapshots."`
	MinFreeDisk     byteSize      `group:"Tuning" default:"64MiB" help:"Free disk space below which a leader hands over, or refuses writes."`

	Maxmemory       byteSize        `group:"Limits" default:"0" help:"Size of the data past which keys are evicted, or writes refused; 0 for none. The leader's counts, unless CONFIG SET has stored a value."`
	MaxmemoryPolicy eviction.Policy `group:"Limits" default:"noeviction" placeholder:"POLICY" help:"Which keys to evict at --maxmemory, by Redis's names, such as allkeys-lru or volatile-ttl. The leader's counts, as for --maxmemory."`
	MaxStringSize   *byteSize       `group:"Limits" placeholder:"32MiB" help:"Longest argument or stored string. The default falls to a quarter of a small --max-client-memory."`
	MaxCommandSize  *byteSize       `group:"Limits" placeholder:"64MiB" help:"Largest command or transaction, all arguments together. The default falls to half of a small --max-client-memory."`
	MaxArgs         int             `group:"Limits" default:"1000000" help:"Most arguments in one command."`
	MaxInlineSize   byteSize        `group:"Limits" default:"64KiB" help:"Longest line of an inline command."`
	MaxClients      int             `group:"Limits" default:"10000" help:"Most client connections to one node."`
	MaxClientMemory byteSize        `group:"Limits" default:"1GiB" help:"Most memory for all clients together: input, output, waits, watches and subscriptions. Past it, those that hold most for longest are dropped."`

	ClientTimeout time.Duration `group:"Limits" default:"0s" help:"Close a client that has been idle for so many whole seconds, unless it is blocked, subscribed or monitoring; 0 for never."`

	MaxScriptTime   time.Duration `group:"Limits" default:"2s" help:"Longest run of a Lua script. Writes wait meanwhile."`
	MaxScriptMemory byteSize      `group:"Limits" default:"256MiB" help:"Most memory for one Lua script."`

	ReplicaVersion rdb.Release   `group:"Redis replicas" placeholder:"redis-8.8" help:"The release of the Redis that replicates this node, or reads redis-cli --rdb's file. Valkey 8 and later announce theirs. Without this flag the node writes for Redis 8.8, and refuses a replica that it can tell is older."`
	ReplicaBuffer  byteSize      `group:"Redis replicas" default:"256MiB" help:"Most bytes by which a Redis replica may fall behind, also while it loads its snapshot. They are apart from --max-client-memory."`
	ReplicaTimeout time.Duration `group:"Redis replicas" default:"1m" help:"How long a Redis replica may be silent, or read nothing, before it is dropped."`

	HoldVersion int `placeholder:"N" help:"Keep the cluster version from rising above N, so that an upgrade can be undone. Give the version that tenure status shows before the upgrade. 0 holds nothing."`

	SlowlogThreshold   time.Duration `default:"100ms" help:"The wait from which a command goes into SLOWLOG."`
	LogFormat          string        `default:"text" enum:"text,json" help:"text or json."`
	MasterName         word          `default:"tenure" help:"The name by which Sentinel clients ask for this cluster."`
	EnableDebugCommand bool          `help:"Allow DEBUG, with which any client can skew the node's clock."`

	Password passwordFlags `embed:""`
}

// A small --max-client-memory lowers the default limits on strings and commands, but not below these.
const (
	leastDefaultString  = 8 << 20
	leastDefaultCommand = 16 << 20
)

// limits returns the limits on commands. A limit that no flag sets gets a default that leaves room in
// --max-client-memory for two commands of the largest size.
func (f *nodeFlags) limits() command.Limits {
	limits := command.DefaultLimits()
	limits.Args = f.MaxArgs
	limits.String = int(min(byteSize(limits.String), max(f.MaxClientMemory/4, leastDefaultString)))
	limits.Command = int(min(byteSize(limits.Command), max(f.MaxClientMemory/2, leastDefaultCommand)))
	if f.MaxStringSize != nil {
		limits.String = int(*f.MaxStringSize)
	}
	if f.MaxCommandSize != nil {
		limits.Command = int(*f.MaxCommandSize)
	}
	return limits
}

// check returns an error for the first setting that is out of range.
func (f *nodeFlags) check() error {
	const largest = byteSize(command.MaxReply)
	limits := f.limits()
	return cmp.Or(
		checkRange("request-timeout", f.RequestTimeout, 10*time.Millisecond, time.Hour),
		checkRange("election-timeout", f.ElectionTimeout, 20*time.Millisecond, time.Minute),
		checkRange("snapshot-bytes", f.SnapshotBytes, 1<<10, 1<<40),
		checkRange("max-string-size", byteSize(limits.String), 16, largest),
		checkRange("max-command-size", byteSize(limits.Command), 16, largest),
		checkRange("max-args", f.MaxArgs, 2, 16_000_000),
		checkRange("max-inline-size", f.MaxInlineSize, 16, largest),
		checkRange("max-clients", f.MaxClients, 1, protocol.MostClients),
		checkRange("client-timeout", f.ClientTimeout, 0, protocol.LongestClientTimeout),
		checkWholeSeconds("client-timeout", f.ClientTimeout),
		checkRange("max-client-memory", f.MaxClientMemory, 2*byteSize(limits.Command), 1<<50),
		checkRange("slowlog-threshold", f.SlowlogThreshold, time.Microsecond, time.Hour),
		checkRange("max-script-time", f.MaxScriptTime, time.Millisecond, time.Hour),
		checkRange("max-script-memory", f.MaxScriptMemory, 1<<20, 1<<40),
		checkRange("replica-buffer", f.ReplicaBuffer, 64<<10, 1<<40),
		checkRange("replica-timeout", f.ReplicaTimeout, 2*time.Second, 24*time.Hour),
		checkRange("hold-version", f.HoldVersion, 0, int(command.LatestVersion())),
	)
}

// warn logs the settings that are valid, but probably a mistake.
func (f *nodeFlags) warn(log *slog.Logger) {
	if f.MaxScriptTime >= f.RequestTimeout {
		log.Warn("--max-script-time is not below --request-timeout: while a slow script runs, other writes will fail as UNCERTAIN")
	}
	limits := f.limits()
	for _, size := range []struct {
		flag        string
		value, tiny byteSize
		effect      string
	}{
		{"maxmemory", f.Maxmemory, 1 << 20, "while this node leads, the whole cluster will evict keys past that, or refuse writes with OOM"},
		{"min-free-disk", f.MinFreeDisk, 1 << 10, "the disk will be full before the node notices"},
		{"max-string-size", byteSize(limits.String), 1 << 10, "longer values will be refused"},
		{"max-command-size", byteSize(limits.Command), 1 << 10, "larger commands will be refused"},
		{"max-inline-size", f.MaxInlineSize, 1 << 10, "longer inline commands will be refused"},
	} {
		if size.value > 0 && size.value < size.tiny {
			log.Warn(fmt.Sprintf("--%s is only %d bytes: %s. A size takes a unit, as in 64MiB", size.flag, size.value, size.effect))
		}
	}
}

func checkRange[T ~int | ~int64](flag string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("--%s must be from %v to %v, not %v", flag, least, most, value)
	}
	return nil
}

func checkWholeSeconds(flag string, value time.Duration) error {
	if value%time.Second != 0 {
		return fmt.Errorf("--%s must be whole seconds, not %v", flag, value)
	}
	return nil
}

// settings returns the flags as CONFIG GET shows them.
func (f *nodeFlags) settings() map[string]string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return map[string]string{
		"request-timeout":   f.RequestTimeout.String(),
		"election-timeout":  f.ElectionTimeout.String(),
		"snapshot-bytes":    number(int64(f.SnapshotBytes)),
		"min-free-disk":     number(int64(f.MinFreeDisk)),
		"max-string-size":   number(int64(f.limits().String)),
		"max-command-size":  number(int64(f.limits().Command)),
		"max-script-time":   f.MaxScriptTime.String(),
		"max-script-memory": number(int64(f.MaxScriptMemory)),
		"hold-version":      number(int64(f.HoldVersion)),
		"max-args":          number(int64(f.MaxArgs)),
		"max-inline-size":   number(int64(f.MaxInlineSize)),
	}
}
