package protocol

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
)

// A handler answers a command that touches no data. It must clone any argument
// that it keeps, as each shares its memory with a whole pipeline.
type handler func(c *conn, call command.Call) reply.Value

// handlers has an entry for each command that does not go straight to the node, except
// MULTI and EXEC, which need not cut a pipeline short. It never changes.
var handlers = map[string]handler{
	"ping":   (*conn).ping,
	"echo":   (*conn).echo,
	"hello":  (*conn).hello,
	"select": (*conn).selectDB,
	"quit":   (*conn).quit,
	"reset":  (*conn).reset,

	"auth":        (*conn).auth,
	"acl|setuser": (*conn).aclChange,
	"acl|deluser": (*conn).aclChange,
	"acl|getuser": withUsers(aclGetUser),
	"acl|list":    withUsers(aclList),
	"acl|users":   withUsers(aclUsers),
	"acl|dryrun":  withUsers(aclDryRun),
	"acl|whoami":  (*conn).aclWhoAmI,
	"acl|log":     (*conn).aclLog,
	"acl|cat":     aclCat,
	"acl|genpass": aclGenPass,
	"acl|help":    help,

	"monitor":       (*conn).startMonitoring,
	"slowlog|get":   (*conn).slowlogGet,
	"slowlog|len":   (*conn).slowlogLen,
	"slowlog|reset": (*conn).slowlogReset,
	"slowlog|help":  help,

	"member|list":   (*conn).memberList,
	"member|remove": (*conn).memberRemove,
	"member|lead":   (*conn).memberLead,
	"member|help":   help,

	"backup|open": (*conn).backupOpen,
	"backup|read": (*conn).backupRead,
	"backup|help": help,

	"discard": (*conn).discard,
	"watch":   (*conn).watch,
	"unwatch": (*conn).unwatch,

	"subscribe":    subscribe(pubsub.Channel),
	"psubscribe":   subscribe(pubsub.Pattern),
	"ssubscribe":   subscribe(pubsub.Shard),
	"unsubscribe":  unsubscribe(pubsub.Channel),
	"punsubscribe": unsubscribe(pubsub.Pattern),
	"sunsubscribe": unsubscribe(pubsub.Shard),

	"pubsub|channels":      (*conn).pubsubQuery,
	"pubsub|shardchannels": (*conn).pubsubQuery,
	"pubsub|numsub":        (*conn).pubsubQuery,
	"pubsub|shardnumsub":   (*conn).pubsubQuery,
	"pubsub|numpat":        (*conn).pubsubQuery,
	"pubsub|help":          help,

	"script|kill": (*conn).scriptKill,
	"script|help": help,
	"object|help": help,
	"memory|help": help,
	"xgroup|help": help,
	"xinfo|help":  help,
	"expiry|help": help,

	"client|id":       (*conn).clientID,
	"client|setname":  (*conn).clientSetName,
	"client|getname":  (*conn).clientGetName,
	"client|setinfo":  (*conn).clientSetInfo,
	"client|info":     (*conn).clientInfo,
	"client|list":     (*conn).clientList,
	"client|kill":     (*conn).clientKill,
	"client|unblock":  (*conn).clientUnblock,
	"client|reply":    (*conn).clientReply,
	"client|no-evict": (*conn).clientNoEvict,
	"client|no-touch": (*conn).clientNoTouch,
	"client|help":     help,

	"client|tracking":     (*conn).clientTracking,
	"client|caching":      (*conn).clientCaching,
	"client|getredir":     (*conn).clientGetRedir,
	"client|trackinginfo": (*conn).clientTrackingInfo,

	"command":         (*conn).commandInfo,
	"command|info":    (*conn).commandInfo,
	"command|docs":    (*conn).commandDocs,
	"command|count":   commandCount,
	"command|list":    commandList,
	"command|getkeys": commandGetKeys,
	"command|help":    help,

	"config|get":       (*conn).configGet,
	"config|set":       (*conn).configSet,
	"config|resetstat": (*conn).configResetStat,
	"config|help":      help,

	"info":     (*conn).info,
	"save":     (*conn).save,
	"bgsave":   (*conn).bgsave,
	"lastsave": (*conn).lastSave,
	"debug":    (*conn).debug,

	"role":      (*conn).role,
	"wait":      (*conn).waitNow,
	"waitaof":   (*conn).waitNow,
	"readonly":  (*conn).readMode,
	"readwrite": (*conn).readMode,
	"cluster":   refuseCluster,

	"sentinel|get-master-addr-by-name": (*conn).sentinelAddr,
	"sentinel|master":                  ofMaster((*conn).sentinelMaster),
	"sentinel|masters":                 (*conn).sentinelMasters,
	"sentinel|replicas":                ofMaster((*conn).sentinelReplicas),
	"sentinel|slaves":                  ofMaster((*conn).sentinelReplicas),
	"sentinel|sentinels":               ofMaster((*conn).sentinelSentinels),
	"sentinel|ckquorum":                ofMaster((*conn).sentinelQuorum),
	"sentinel|failover":                ofMaster((*conn).sentinelFailover),
	"sentinel|myid":                    (*conn).sentinelMyID,
	"sentinel|help":                    help,

	"clock|trust":  (*conn).clockTrust,
	"clock|rewind": (*conn).clockRewind,
	"clock|help":   help,
}

func help(_ *conn, call command.Call) reply.Value {
	parent, _, _ := strings.Cut(call.Spec.Name, "|")
	return catalog.Help(command.Lookup(parent))
}

// okOr is OK, or else err, which begins with its code.
func okOr(err error) reply.Value {
	if err != nil {
		return reply.Err(err)
	}
	return reply.OK()
}

// excerpt shortens a client's text for an error.
func excerpt(s string) string { return s[:min(len(s), 128)] }
