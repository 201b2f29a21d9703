package protocol

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
)

// An instantNode answers OK without running anything, which leaves only this package's work.
type instantNode struct{ *fakeNode }

func (instantNode) Do(_ context.Context, _ *session.Session, _ int, calls []command.Call) []reply.Value {
	replies := make([]reply.Value, len(calls))
	for i := range replies {
		replies[i] = reply.OK()
	}
	return replies
}

// BenchmarkPipeline times one pipeline, from the client's write to its read.
func BenchmarkPipeline(b *testing.B) {
	for _, depth := range []int{2, 100} {
		b.Run(fmt.Sprint("depth=", depth), func(b *testing.B) {
			c := start(b, Config{}, instantNode{newFakeNode()}).dial(b)
			pipeline := strings.Repeat(multibulk("SET", "key", "value")+multibulk("GET", "key"), depth/2)
			replies := make([]byte, depth*len("+OK\r\n"))
			b.ReportAllocs()
			for b.Loop() {
				c.send(pipeline)
				if _, err := io.ReadFull(c, replies); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
