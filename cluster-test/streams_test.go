package clustertest

import (
	"testing"

	"github.com/tenuredb/tenure/internal/resptest"
)

func TestReadersOfAStreamOutlastAFailover(t *testing.T) {
	c := start(t)
	const consume = "XREADGROUP GROUP g ada COUNT 1 BLOCK 0 STREAMS x >"
	old, home, other := c.Leader(), c.Followers()[0], c.Followers()[1]
	runIn(t, old, 0, "XADD x 1 f old; XGROUP CREATE x g $")

	t.Log("CLIENT UNBLOCK and timeouts end a wait")
	conn := home.Dial()
	send(t, conn, "CLIENT ID")
	id := resptest.Format(receive(t, conn))
	for _, line := range []string{"XREAD BLOCK 0 STREAMS x $", consume} {
		send(t, conn, line)
		waitBlocked(c, home, 1)
		home.Expect("CLIENT UNBLOCK "+id, "1")
		expectReply(t, conn, "nil")
		send(t, conn, line)
		waitBlocked(c, home, 1)
		home.Expect("CLIENT UNBLOCK "+id+" ERROR", "1")
		expectCode(t, receive(t, conn), "UNBLOCKED")
	}
	converse(t, conn, "XREAD BLOCK 1 STREAMS x $", "nil")

	t.Log("a client that has left, or whose node has died, takes nothing")
	block(t, c, old, consume)
	leaver := block(t, c, home, consume)
	consumer := block(t, c, home, consume)
	readers := []*resptest.Conn{block(t, c, home, "XREAD BLOCK 0 STREAMS x $"), block(t, c, other, "XREAD BLOCK 0 STREAMS x $")}
	leaver.Close()
	waitBlocked(c, home, 2)
	old.Kill()
	runIn(t, other, 0, "MULTI; XADD x 2 f a; XADD x 3 f b; EXEC")
	for _, reader := range readers {
		expectReply(t, reader, "[[x [[2-0 [f a]] [3-0 [f b]]]]]")
	}
	expectReply(t, consumer, "[[x [[2-0 [f a]]]]]")
	other.Expect("XPENDING x g", "[1 2-0 2-0 [[ada 1]]]")
}
