package protocol

import (
	"math"
	"strconv"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

// parameters returns the node's flags, and those of Redis's parameters that have a true answer here.
func (s *Server) parameters() map[string]parameter {
	cfg, limits, slowlog := &s.cfg, s.clients.limits, s.stats.slowlog
	parameters := map[string]parameter{
		"maxclients":              tunable(&limits.count, 1, MostClients),
		"timeout":                 tunable(&limits.idleSeconds, 0, int64(LongestClientTimeout/time.Second)),
		"loglevel":                logLevelParameter(cfg.LogLevel),
		"slowlog-log-slower-than": tunable(&slowlog.threshold, -1, math.MaxInt64),
		"slowlog-max-len":         tunable(&slowlog.maxLen, 0, maxSlowlogLen),
		"replica-version":         replicaVersionParameter(s.replicas),

		"latency-monitor-threshold":         tunable(&s.stats.spikes.Threshold, 0, math.MaxInt64),
		"latency-tracking-info-percentiles": s.stats.percentiles.parameter(),
		"latency-tracking":                  fixedSwitch(true),

		"appendonly":           fixedSwitch(true), // the Raft log
		"appendfsync":          fixedKeyword("always"),
		"save":                 fixedText(""), // snapshots follow the size of the log, not a schedule
		"databases":            fixedText(strconv.Itoa(command.Databases)),
		"dir":                  fixedText(cfg.Dir),
		"port":                 fixedText(strconv.Itoa(s.tcpPort())),
		"unixsocket":           fixedText(cfg.UnixSocket),
		"unixsocketperm":       fixedMode(cfg.UnixSocketPerm),
		"maxmemory-clients":    fixedSize(cfg.MaxClientMemory),
		"proto-max-bulk-len":   fixedSize(int64(cfg.Limits.String)),
		"replica-read-only":    fixedSwitch(false), // every node takes writes
		"slave-read-only":      fixedSwitch(false),
		"replica-buffer":       fixedSize(cfg.ReplicaBuffer),
		"replica-timeout":      fixedFlag(cfg.ReplicaTimeout.String()),
		"master-name":          fixedText(cfg.MasterName),
		"cluster-enabled":      fixedSwitch(false),
		"enable-debug-command": fixedSwitch(cfg.EnableDebug),

		"tls-auth-clients-user": certificateUserParameter(cfg.LoginByCommonName),

		// OBJECT ENCODING says listpack up to these sizes.
		"hash-max-listpack-entries": fixedText("512"),
		"set-max-listpack-entries":  fixedText("128"),
		"zset-max-listpack-entries": fixedText("128"),
	}
	if s.node.Shard() != nil {
		parameters["cluster-enabled"] = fixedSwitch(true)
		parameters["cluster-require-full-coverage"] = fixedSwitch(false) // a shard that is down costs only its own slots
		parameters["databases"] = fixedText("1")
	}
	for name, value := range cfg.Settings {
		parameters[name] = fixedFlag(value)
	}
	return parameters
}
