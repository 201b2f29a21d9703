package command

import (
	"slices"
	"strings"
)

// The two lists in this file are what COMMAND LIST gives in Redis 8.8. Never change them, not even when Tenure
// gains one of the commands: they decide which calls of ACL SETUSER succeed when a log is replayed. The names of
// a later Redis need further lists, and a feature in package versions.

// inRedis88 reports whether Redis 8.8 has a command or subcommand of a lower-case name, and whether that has subcommands.
func inRedis88(name string) (known, hasSubcommands bool) {
	parent, sub, isSubcommand := strings.Cut(name, "|")
	if isSubcommand {
		return slices.Contains(redis88Subcommands[parent], sub), false
	}
	hasSubcommands = redis88Subcommands[name] != nil
	return hasSubcommands || slices.Contains(redis88Commands, name), hasSubcommands
}

// redis88Commands are the commands without subcommands.
var redis88Commands = strings.Fields(`
	append arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset arnext arop
	arring arscan arseek arset asking auth bgrewriteaof bgsave bitcount bitfield bitfield_ro bitop bitpos blmove blmpop
	blpop brpop brpoplpush bzmpop bzpopmax bzpopmin copy dbsize debug decr decrby del delex digest discard dump echo eval
	eval_ro evalsha evalsha_ro exec exists expire expireat expiretime failover fcall fcall_ro flushall flushdb geoadd
	geodist geohash geopos georadius georadius_ro georadiusbymember georadiusbymember_ro geosearch geosearchstore get getbit
	getdel getex getrange getset hdel hello hexists hexpire hexpireat hexpiretime hget hgetall hgetdel hgetex hincrby
	hincrbyfloat hkeys hlen hmget hmset hpersist hpexpire hpexpireat hpexpiretime hpttl hrandfield hscan hset hsetex hsetnx
	hstrlen httl hvals incr incrby incrbyfloat increx info keys lastsave lcs lindex linsert llen lmove lmpop lolwut lpop
	lpos lpush lpushx lrange lrem lset ltrim mget migrate monitor move mset msetex msetnx multi persist pexpire pexpireat
	pexpiretime pfadd pfcount pfdebug pfmerge pfselftest ping psetex psubscribe psync pttl publish punsubscribe quit
	randomkey readonly readwrite rename renamenx replconf replicaof reset restore restore-asking role rpop rpoplpush rpush
	rpushx sadd save scan scard sdiff sdiffstore select set setbit setex setnx setrange shutdown sinter sintercard
	sinterstore sismember slaveof smembers smismember smove sort sort_ro spop spublish srandmember srem sscan ssubscribe
	strlen subscribe substr sunion sunionstore sunsubscribe swapdb sync time touch trimslots ttl type unlink unsubscribe
	unwatch vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim wait waitaof watch
	xack xackdel xadd xautoclaim xcfgset xclaim xdel xdelex xidmprecord xlen xnack xpending xrange xread xreadgroup
	xrevrange xsetid xtrim zadd zcard zcount zdiff zdiffstore zincrby zinter zintercard zinterstore zlexcount zmpop zmscore
	zpopmax zpopmin zrandmember zrange zrangebylex zrangebyscore zrangestore zrank zrem zremrangebylex zremrangebyrank
	zremrangebyscore zrevrange zrevrangebylex zrevrangebyscore zrevrank zscan zscore zunion zunionstore`)

var redis88Subcommands = map[string][]string{
	"acl": strings.Fields(`cat deluser dryrun genpass getuser help list load log save setuser users whoami`),
	"client": strings.Fields(`caching getname getredir help id info kill list no-evict no-touch pause reply setinfo setname tracking trackinginfo
		unblock unpause`),
	"cluster": strings.Fields(`addslots addslotsrange bumpepoch count-failure-reports countkeysinslot delslots delslotsrange failover flushslots forget
		getkeysinslot help info keyslot links meet migration myid myshardid nodes replicas replicate reset saveconfig
		set-config-epoch setslot shards slaves slot-stats slots syncslots`),
	"command":  strings.Fields(`count docs getkeys getkeysandflags help info list`),
	"config":   strings.Fields(`get help resetstat rewrite set`),
	"function": strings.Fields(`delete dump flush help kill list load restore stats`),
	"hotkeys":  strings.Fields(`get help reset start stop`),
	"latency":  strings.Fields(`doctor graph help histogram history latest reset`),
	"memory":   strings.Fields(`doctor help malloc-stats purge stats usage`),
	"module":   strings.Fields(`help list load loadex unload`),
	"object":   strings.Fields(`encoding freq help idletime refcount`),
	"pubsub":   strings.Fields(`channels help numpat numsub shardchannels shardnumsub`),
	"script":   strings.Fields(`debug exists flush help kill load`),
	"slowlog":  strings.Fields(`get help len reset`),
	"xgroup":   strings.Fields(`create createconsumer delconsumer destroy help setid`),
	"xinfo":    strings.Fields(`consumers groups help stream`),
}
