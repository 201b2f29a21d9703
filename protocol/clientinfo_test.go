package protocol

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestClientInfoHasRedisFieldsInRedisOrder(t *testing.T) {
	names := func(c *testClient) []string {
		return regexp.MustCompile(`[a-z-]+=`).FindAllString(c.do("CLIENT INFO"), -1)
	}
	meaningless := []string{"rbs=", "rbp=", "io-thread=", "avg-pipeline-len-sum=", "avg-pipeline-len-cnt="}
	want := slices.DeleteFunc(names(dialRedis(t, startRedis(t))), func(name string) bool { return slices.Contains(meaningless, name) })
	if got := names(start(t, Config{}, newFakeNode()).dial(t)); !slices.Equal(got, want) {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// awaitClientFields waits until CLIENT LIST shows every name=value of want for a connection.
func (c *testClient) awaitClientFields(t *testing.T, id, want string) {
	t.Helper()
	eventually(t, "the client has "+want, func() bool {
		got := c.fieldsOf(id)
		return !slices.ContainsFunc(strings.Fields(want), func(field string) bool {
			name, value, _ := strings.Cut(field, "=")
			return got[name] != value
		})
	})
}

func TestClientListCountsTrafficAndBuffers(t *testing.T) {
	server := startOnPipes(t, Config{}, newFakeNode())
	observer, c := server.dial(t), server.dial(t)
	id := c.id()
	c.converse("WATCH a b a", ok)
	observer.awaitClientFields(t, id, "watch=2 tot-net-in=24 tot-net-out=9 tot-cmds=2 read-events=2 qbuf=0 argv-mem=0 oll=0 omem=0 events=r fd=-1")

	const size = 200 << 10
	c.send("*2\r\n$4\r\nECHO\r\n$204800\r\n" + strings.Repeat("x", size))
	eventually(t, "the argument is counted", func() bool {
		bytes, _ := strconv.Atoi(observer.fieldsOf(id)["argv-mem"])
		return bytes >= size
	})
	c.send("\r\n")
	observer.awaitClientFields(t, id, "argv-mem=0 oll=4 omem=204811 omem-unshared=204811 omem-shared=0 events=rw tot-net-out=9")
	c.read()

	c.send("WAIT 9 0\n")
	observer.awaitBlocked(t, id)
	c.send(strings.Repeat("\n", 8192))
	observer.awaitClientFields(t, id, "qbuf=8192 omem=0 tot-net-out=204820")
}
