package protocol

import (
	"errors"
	"testing"
)

func TestShutdownCommand(t *testing.T) {
	for line, wantAsked := range map[string]string{
		"SHUTDOWN": "stop", "SHUTDOWN nosave now force": "stop", "SHUTDOWN SAVE FORCE": "snapshot, stop",
	} {
		node, stops := newFakeNode(), make(chan struct{}, 1)
		node.snapshot = func() error {
			_ = node.note("snapshot")
			return errors.New("disk full")
		}
		server := start(t, Config{Stop: func() {
			_ = node.note("stop")
			stops <- struct{}{}
		}}, node)
		c := server.dial(t)
		c.converse("SHUTDOWN SAVE", "-"+errShutdownFailed.Error(), "MULTI", ok, line, "-"+errNoMulti.Error(), "DISCARD", ok)
		c.send("SET k 1\n" + line + "\nSET k 2\n")
		<-stops
		if err := server.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
		c.expect(ok)
		c.expectEnd()
		if got := node.requests(); got != "snapshot, "+wantAsked || len(node.pipelines()) != 1 {
			t.Errorf("%s: the node was asked %q, and ran %q", line, got, node.pipelines())
		}
	}
}
