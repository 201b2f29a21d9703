package protocol

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/redistest"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

// startRedis starts the real Redis on a Unix socket, and returns its path.
func startRedis(t *testing.T) string {
	t.Helper()
	return redistest.Start(t).Options().Addr
}

func TestCommandInfoIsRedis(t *testing.T) {
	// These flags steer parts of Redis that Tenure lacks, or has in another form.
	unreported := []string{"no_async_loading", "no_multi", "skip_monitor", "skip_slowlog", "no_mandatory_keys"}
	describe := func(options *redis.Options) map[string]*redis.CommandInfo {
		rdb := redis.NewClient(options)
		defer rdb.Close()
		infos, err := rdb.Command(t.Context()).Result()
		if err != nil {
			t.Fatal(err)
		}
		for _, info := range infos {
			info.Tips, info.CommandPolicy, info.KeySpecs = nil, nil, nil // Tenure has no tips, and see TestKeySpecsAreRedis
			info.Flags = slices.DeleteFunc(info.Flags, func(f string) bool { return slices.Contains(unreported, f) })
		}
		return infos
	}
	want := describe(&redis.Options{Network: "unix", Addr: startRedis(t)})
	got := describe(&redis.Options{Addr: start(t, Config{}, newFakeNode()).addr})
	for _, spec := range catalog.Rows() {
		if isOwn(spec) {
			continue
		}
		if diff := cmp.Diff(want[spec.Name], got[spec.Name]); diff != "" || got[spec.Name] == nil {
			t.Errorf("%s (-Redis +Tenure):\n%s", spec.Name, diff)
		}
	}
}

// likeRedis gives replies in RESP2. Redis gives the same bytes, in either protocol.
var likeRedis = map[string]string{
	`PING`:                  "+PONG",
	`PING a`:                "$1 a",
	`PING a b`:              "-ERR wrong number of arguments for 'ping' command",
	`ECHO "a\x41 \q"`:       "$4 aA q",
	`ECHO "a"b`:             "-ERR Protocol error: unbalanced quotes in request",
	"*1\r\nx":               "-ERR Protocol error: expected '$', got 'x'",
	`HELLO 4`:               "-NOPROTO unsupported protocol version",
	`HELLO x`:               "-ERR Protocol version is not an integer or out of range",
	`HELLO 3 x`:             "-ERR Syntax error in HELLO option 'x'",
	`HELLO 3 SETNAME "a b"`: "-ERR Client names cannot contain spaces, newlines or special characters.",
	`SELECT x`:              "-ERR value is not an integer or out of range",
	`SELECT -1`:             "-ERR DB index is out of range",
	`QUIT now`:              "+OK",
	`RESET`:                 "+RESET",
	`ROLE`:                  "*3 $6 master :0 *0",

	`WAIT 0 0`:                   ":0",
	`WAIT -1 0`:                  ":0",
	`WAIT x 0`:                   "-ERR value is not an integer or out of range",
	`WAIT 1 x`:                   "-ERR timeout is not an integer or out of range",
	`WAIT 1 -1`:                  "-ERR timeout is negative",
	`WAIT 1 9223372036854775807`: "-ERR timeout is out of range",
	`WAITAOF 2 0 0`:              "-ERR value is out of range, value must between 0 and 1",
	`WAITAOF x 0 0`:              "-ERR value is not an integer or out of range",
	`WAITAOF 0 -1 0`:             "-ERR value is out of range, must be positive",
	`CLUSTER`:                    "-ERR wrong number of arguments for 'cluster' command",
	`CLUSTER SHARDS`:             "-ERR This instance has cluster support disabled",

	`CLIENT`:                       "-ERR wrong number of arguments for 'client' command",
	`CLIENT x`:                     "-ERR unknown subcommand 'x'. Try CLIENT HELP.",
	`CLIENT SETNAME ""`:            "+OK",
	`CLIENT SETNAME é`:             "-ERR Client names cannot contain spaces, newlines or special characters.",
	`CLIENT SETINFO lib-name x`:    "+OK",
	`CLIENT SETINFO Lib-Ver "a b"`: "-ERR Lib-Ver cannot contain spaces, newlines or special characters.",
	`CLIENT SETINFO a b`:           "-ERR Unrecognized option 'a'",

	`CLIENT LIST x`:                    "-ERR syntax error",
	`CLIENT LIST ID`:                   "-ERR syntax error",
	`CLIENT LIST ID x`:                 "-ERR Invalid client ID",
	`CLIENT LIST ID 0 -1`:              "$0 ",
	`CLIENT LIST TYPE x`:               "-ERR Unknown client type 'x'",
	`CLIENT LIST TYPE slave`:           "$0 ",
	`CLIENT LIST TYPE normal ID 1`:     "-ERR syntax error",
	`CLIENT KILL x`:                    "-ERR No such client",
	`CLIENT KILL a b`:                  "-ERR syntax error",
	`CLIENT KILL ID 1 x`:               "-ERR syntax error",
	`CLIENT KILL ID x`:                 "-ERR client-id should be greater than 0",
	`CLIENT KILL ID 0`:                 "-ERR client-id should be greater than 0",
	`CLIENT KILL TYPE x`:               "-ERR Unknown client type 'x'",
	`CLIENT KILL TYPE master`:          ":0",
	`CLIENT KILL USER x`:               "-ERR No such user 'x'",
	`CLIENT KILL SKIPME x`:             "-ERR syntax error",
	`CLIENT KILL MAXAGE x`:             "-ERR maxage is not an integer or out of range",
	`CLIENT KILL MAXAGE 0`:             "-ERR maxage should be greater than 0",
	`CLIENT KILL MAXAGE 1000`:          ":0",
	`CLIENT UNBLOCK 0`:                 ":0",
	`CLIENT UNBLOCK x`:                 "-ERR value is not an integer or out of range",
	`CLIENT UNBLOCK x x`:               "-ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR",
	`CLIENT unblock 1 ERROR x`:         "-ERR unknown subcommand or wrong number of arguments for 'unblock'. Try CLIENT HELP.",
	`CLIENT PAUSE x`:                   "-ERR timeout is not an integer or out of range",
	`CLIENT PAUSE -1`:                  "-ERR timeout is negative",
	`CLIENT PAUSE 9223372036854775807`: "-ERR timeout is out of range",
	`CLIENT PAUSE x x`:                 "-ERR CLIENT PAUSE mode must be WRITE or ALL",
	`CLIENT pause 1 ALL x`:             "-ERR unknown subcommand or wrong number of arguments for 'pause'. Try CLIENT HELP.",
	`CLIENT PAUSE 0 write`:             "+OK",
	`CLIENT UNPAUSE`:                   "+OK",
	`CLIENT REPLY x`:                   "-ERR syntax error",
	`CLIENT NO-EVICT x`:                "-ERR syntax error",
	`CLIENT NO-TOUCH x`:                "-ERR syntax error",

	`CLIENT TRACKINGINFO`:             "*6 $5 flags *1 $3 off $8 redirect :-1 $8 prefixes *0",
	`CLIENT TRACKING x`:               "-ERR syntax error",
	`CLIENT TRACKING OFF PREFIX a`:    "+OK",
	`CLIENT TRACKING ON REDIRECT`:     "-ERR syntax error",
	`CLIENT TRACKING ON REDIRECT x`:   "-ERR value is not an integer or out of range",
	`CLIENT TRACKING ON REDIRECT 0`:   "-ERR The client ID you want redirect to does not exist",
	`CLIENT TRACKING ON PREFIX a`:     "-ERR PREFIX option requires BCAST mode to be enabled",
	`CLIENT TRACKING ON BCAST OPTIN`:  "-ERR OPTIN and OPTOUT are not compatible with BCAST",
	`CLIENT TRACKING ON OPTIN OPTOUT`: "-ERR You can't specify both OPTIN mode and OPTOUT mode",
	`CLIENT TRACKING ON BCAST PREFIX ab PREFIX a`: "-ERR Prefix 'ab' overlaps with another provided prefix 'a'. " +
		"Prefixes for a single client must not overlap.",
	`CLIENT CACHING x`: "-ERR CLIENT CACHING can be called only when the client is in tracking mode " +
		"with OPTIN or OPTOUT mode enabled",

	`CONFIG GET SAVE save`:   "*2 $4 SAVE $0 ",
	`CONFIG GET DATABASE?`:   "*2 $9 databases $2 16",
	`CONFIG GET x`:           "*0",
	`CONFIG SET x y`:         "-ERR Unknown option or number of arguments for CONFIG SET - 'x'",
	`CONFIG SET x y z`:       "-ERR syntax error",
	`CONFIG SET DataBases 1`: "-ERR CONFIG SET failed (possibly related to argument 'DataBases') - can't set immutable config",

	`CONFIG SET timeout 0 maxclients 10000 LogLevel NOTICE`: "+OK",
	`CONFIG SET timeout -1`:                                 "-ERR CONFIG SET failed (possibly related to argument 'timeout') - argument must be between 0 and 2147483647 inclusive",
	`CONFIG SET maxclients 1k`:                              "-ERR CONFIG SET failed (possibly related to argument 'maxclients') - argument couldn't be parsed into an integer",
	`CONFIG SET loglevel x`: "-ERR CONFIG SET failed (possibly related to argument 'loglevel') - " +
		"argument(s) must be one of the following: debug, verbose, notice, warning, nothing",

	`CONFIG GET Notify-keyspace-events`:       "*2 $22 Notify-keyspace-events $0 ",
	`CONFIG GET notify-*`:                     "*2 $22 notify-keyspace-events $0 ",
	`CONFIG SET notify-keyspace-events K x y`: "-ERR Unknown option or number of arguments for CONFIG SET - 'x'",
	`CONFIG SET notify-keyspace-events K notify-keyspace-events E`: "-ERR CONFIG SET failed " +
		"(possibly related to argument 'notify-keyspace-events') - duplicate parameter",

	`SHUTDOWN x`:                "-ERR syntax error",
	`SHUTDOWN SAVE NOSAVE`:      "-ERR syntax error",
	`SHUTDOWN ABORT NOW`:        "-ERR syntax error",
	`SHUTDOWN abort`:            "-ERR No shutdown in progress.",
	`LATENCY LATEST`:            "*0",
	`LATENCY HISTORY x`:         "*0",
	`LATENCY GRAPH x`:           "-ERR No samples available for event 'x'",
	`LATENCY RESET x y`:         ":0",
	`LATENCY HISTOGRAM x lpush`: "*0",
	`MEMORY PURGE`:              "+OK",
	`MEMORY STATS x`:            "-ERR wrong number of arguments for 'memory|stats' command",

	`CONFIG SET latency-tracking-info-percentiles "1 x"`: "-ERR CONFIG SET failed (possibly related to argument " +
		"'latency-tracking-info-percentiles') - Invalid latency-tracking-info-percentiles parameters",
	`CONFIG SET latency-tracking-info-percentiles 101`: "-ERR CONFIG SET failed (possibly related to argument " +
		"'latency-tracking-info-percentiles') - latency-tracking-info-percentiles parameters should sit between [0.0,100.0]",

	`INFO x`:                "$0 ",
	`INFO keyspace Cluster`: "$44 # Cluster cluster_enabled:0  # Keyspace ",
	`BGSAVE x`:              "-ERR syntax error",
	`DEBUG digest x`:        "-ERR unknown subcommand or wrong number of arguments for 'digest'. Try DEBUG HELP.",

	`LOLWUT VERSION 1`: "$17 Redis ver. 8.8.0\n",
	`LOLWUT VERSION x`: "-ERR value is not an integer or out of range",
	`CONFIG REWRITE`:   "-ERR The server is running without a config file",

	`DEBUG ERROR "OOM %d"`:  "-OOM %d",
	`DEBUG ERROR "a\r\n+b"`: "-a  +b",

	`COMMAND INFO x get`: "*2 $-1 *10 $3 get :2 *2 +readonly +fast :1 :1 :1 *3 +@read +@string +@fast *0 *1 *6 $5 flags *2 +RO +access " +
		"$12 begin_search *4 $4 type $5 index $4 spec *2 $5 index :1 " +
		"$9 find_keys *4 $4 type $5 range $4 spec *6 $7 lastkey :0 $7 keystep :1 $5 limit :0 *0",
	`COMMAND DOCS x`:                         "*0",
	`COMMAND LIST x`:                         "-ERR syntax error",
	`COMMAND LIST FILTERBY x y`:              "-ERR syntax error",
	`COMMAND LIST FILTERBY MODULE y`:         "*0",
	`COMMAND LIST FILTERBY ACLCAT x`:         "*0",
	`COMMAND LIST FILTERBY pattern CONF*|G*`: "*1 $10 config|get",
	`COMMAND GETKEYS mset a 1 b 2`:           "*2 $1 a $1 b",
	`COMMAND GETKEYS msetex 2 a 1 b 2 NX`:    "*2 $1 a $1 b",
	`COMMAND GETKEYS msetex 5 a 1`:           "-ERR Invalid arguments specified for command",
	`COMMAND GETKEYS msetex 0 a 1`:           "-ERR Invalid arguments specified for command",
	`COMMAND GETKEYS eval x 0`:               "*0",
	`COMMAND GETKEYS eval x 1`:               "*0",
	`COMMAND GETKEYS spublish a b`:           "-ERR The command has no key arguments",
	`COMMAND GETKEYS zunionstore d 2 a b`:    "*3 $1 d $1 a $1 b",
	`COMMAND GETKEYS get`:                    "-ERR Invalid number of arguments specified for command",
	`COMMAND GETKEYS echo`:                   "-ERR The command has no key arguments",
	`COMMAND GETKEYS client x`:               "-ERR Invalid command specified",
}

func TestReplies(t *testing.T) {
	server := start(t, Config{EnableDebug: true}, newFakeNode())
	for line, want := range likeRedis {
		server.dial(t).converse(line, want)
	}
}

func TestRepliesAreRedis(t *testing.T) {
	path, server := startRedis(t), start(t, Config{EnableDebug: true}, newFakeNode())
	for line := range likeRedis {
		for _, hello := range []string{"HELLO 2", "HELLO 3"} {
			theirs, ours := dialRedis(t, path), server.dial(t)
			theirs.do(hello)
			ours.do(hello)
			ours.converse(line, theirs.do(line))
		}
	}
}

// A dialogue is commands and their flat replies in turn, for one new connection.
// A command may have several replies.
type dialogue []string

// hear sends the commands in one write, and returns what is answered before the end.
func (d dialogue) hear(c *testClient, hello string) string {
	c.tb.Helper()
	c.do(hello)
	var input strings.Builder
	for i := 0; i < len(d); i += 2 {
		input.WriteString(d[i] + "\r\n")
	}
	c.send(input.String() + "RESET\r\nFLUSHALL\r\nQUIT\r\n")
	output, err := io.ReadAll(c)
	if err != nil {
		c.tb.Fatal(err)
	}
	return strings.TrimSuffix(flat(string(output)), " +RESET +OK +OK")
}

// checkDialogues holds Tenure to the replies, which are in RESP2. If there is a Redis,
// it must send the same bytes as Tenure, in either protocol.
func checkDialogues(t *testing.T, dialogues map[string]dialogue) {
	t.Helper()
	server := start(t, Config{}, newFakeNode())
	for name, d := range dialogues {
		var want []string
		for i := 1; i < len(d); i += 2 {
			want = append(want, d[i])
		}
		if got, want := d.hear(server.dial(t), "HELLO 2"), strings.Join(want, " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", name, got, want)
		}
	}
	t.Run("Redis", func(t *testing.T) {
		path := startRedis(t)
		for name, d := range dialogues {
			for _, hello := range []string{"HELLO 2", "HELLO 3"} {
				if got, want := d.hear(server.dial(t), hello), d.hear(dialRedis(t, path), hello); got != want {
					t.Errorf("%s, after %s\nTenure %s\nRedis  %s", name, hello, got, want)
				}
			}
		}
	})
}

func dialRedis(t *testing.T, path string) *testClient {
	t.Helper()
	socket, err := net.Dial("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	return newClient(t, socket)
}
