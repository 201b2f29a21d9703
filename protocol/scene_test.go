package protocol

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/luatest"
)

// A scene is what several connections send and get, in RESP3 unless they say otherwise.
// Its lines alternate: "a COMMAND; COMMAND" is a pipeline of connection a, and the next line
// all that a has been sent when that is done, in short form. A pipeline may be empty. In
// both, @b stands for the ID of connection b.
type scene []string

var (
	// lengths are the parts of a flat reply that the short form leaves out.
	lengths = regexp.MustCompile(`[$=]\d+ `)
	// helloReply is the reply to HELLO, which differs between servers.
	helloReply = regexp.MustCompile(`^(%7|\*14) server redis .*`)
	mention    = regexp.MustCompile(`@[a-z]\b`)
)

// converseUpTo sends a pipeline and a mark, and returns what comes before the mark's reply.
func (c *testClient) converseUpTo(pipeline string) (heard []string) {
	c.tb.Helper()
	c.send(strings.ReplaceAll(pipeline, ";", "\r\n") + "\r\nPING end-of-step\r\n")
	for {
		got := lengths.ReplaceAllString(flat(c.read()), "")
		if strings.HasSuffix(got, "end-of-step") {
			return heard
		}
		heard = append(heard, helloReply.ReplaceAllString(got, "hello"))
	}
}

func (s scene) play(t *testing.T, dial func() *testClient) {
	t.Helper()
	conns, ids := map[string]*testClient{}, map[string]string{}
	connect := func(name string) *testClient {
		if conns[name] == nil {
			conns[name] = dial()
			conns[name].do("HELLO 3")
			ids[name] = conns[name].do("CLIENT ID")[1:]
		}
		return conns[name]
	}
	spell := func(text string) string {
		return mention.ReplaceAllStringFunc(text, func(at string) string {
			connect(at[1:])
			return ids[at[1:]]
		})
	}
	connect("z").do("FLUSHALL")
	for i := 0; i < len(s); i += 2 {
		c, want := connect(s[i][:1]), spell(s[i+1])
		heard := c.converseUpTo(spell(s[i][1:]))
		// Pushes that are due may follow the mark.
		for len(strings.Join(heard, "; ")) < len(want) && strings.HasPrefix(want, strings.Join(heard, "; ")) {
			heard = append(heard, lengths.ReplaceAllString(flat(c.read()), ""))
		}
		if got := strings.Join(heard, "; "); got != want {
			t.Fatalf("%s\n got %s\nwant %s", s[i], got, want)
		}
	}
	for _, c := range conns {
		c.Close()
	}
}

// playLikeRedis holds Tenure to the scenes, and Redis too if there is one.
func playLikeRedis(t *testing.T, scenes map[string]scene) {
	t.Helper()
	playScenes(t, scenes)
	t.Run("Redis", func(t *testing.T) {
		path := startRedis(t)
		for name, s := range scenes {
			t.Run(name, func(t *testing.T) { s.play(t, func() *testClient { return dialRedis(t, path) }) })
		}
	})
}

func playScenes(t *testing.T, scenes map[string]scene) {
	t.Helper()
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			node := newFakeNode()
			node.driver.Runner = runner{luatest.NewEngine()}
			server := start(t, Config{}, node)
			s.play(t, func() *testClient { return server.dial(t) })
		})
	}
}

// A runner runs scripts that nobody kills.
type runner struct{ *lua.Engine }

func (r runner) Run(s command.Script) (reply.Value, error) {
	return r.Engine.Run(context.Background(), s)
}
