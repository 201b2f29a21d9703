package peer

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"
)

var double = Method[int, int]{Name: "Double"}

// A testHost always gives the same greeting.
type testHost struct {
	self    Greeting
	adopted chan<- string
}

func (h testHost) Greet() Greeting      { return h.self }
func (h testHost) Adopt(cluster string) { h.adopted <- cluster }
func (testHost) Refused(string, ID, ID) {}
func (testHost) Listing(ID) Listing     { return Listing{} }
func (testHost) CheckListing(Listing)   {}

func start(t *testing.T, self Greeting, serve func(int) int) (n *Network, at Endpoint, adopted chan string) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	adopted = make(chan string, 1)
	n = New(ln, Config{
		Host:    testHost{self, adopted},
		Timeout: time.Minute,
		Logger:  slog.New(slog.DiscardHandler),
	})
	double.Handle(n, serve)
	n.Serve()
	t.Cleanup(n.Close)
	return n, Endpoint{ID: self.ID, Addr: ln.Addr().String()}, adopted
}

func twice(n int) int { return 2 * n }

func TestTheHandshakeAdmitsOnlyTheCallersOwnPeer(t *testing.T) {
	caller, _, _ := start(t, Greeting{ID: "n1/a", Cluster: "ours"}, twice)
	for name, test := range map[string]struct {
		callee  Greeting
		refusal string
		adopts  bool
	}{
		"the member":          {callee: Greeting{ID: "n2/b", Cluster: "ours"}},
		"a founding member":   {callee: Greeting{ID: "n2/b", Empty: true}, adopts: true},
		"an erased member":    {callee: Greeting{ID: "n2/c", Empty: true}, refusal: "this is n2/c, not n2/b"},
		"another member":      {callee: Greeting{ID: "n3/d", Cluster: "ours"}, refusal: "this is n3/d, not n2/b"},
		"a different cluster": {callee: Greeting{ID: "n2/b", Cluster: "theirs"}, refusal: "another cluster"},
	} {
		_, at, adopted := start(t, test.callee, twice)
		caller.HangUp("n2/b", false)
		got, err := double.Call(t.Context(), caller, Endpoint{ID: "n2/b", Addr: at.Addr}, 21)
		refused, isRefusal := errors.AsType[*RefusedError](err)
		switch {
		case test.refusal == "" && (err != nil || got != 42):
			t.Errorf("%s: got %d, %v", name, got, err)
		case test.refusal != "" && (!isRefusal || !errors.Is(err, ErrUnsent) || refused.By.ID != test.callee.ID || !strings.Contains(refused.Reason, test.refusal)):
			t.Errorf("%s: got %v, want the refusal %q", name, err, test.refusal)
		case test.adopts != (len(adopted) == 1):
			t.Errorf("%s: adopted %d clusters", name, len(adopted))
		}
	}
}

func TestACallThatArrivedIsNeverReportedUnsent(t *testing.T) {
	caller, _, _ := start(t, Greeting{ID: "n1/a", Cluster: "ours"}, twice)
	_, at, _ := start(t, Greeting{ID: "n2/b", Cluster: "ours"}, func(n int) int {
		if n == 0 {
			caller.HangUp("n2/b", false)
		}
		return n
	})
	if _, err := double.Call(t.Context(), caller, at, 0); err == nil || errors.Is(err, ErrUnsent) {
		t.Errorf("got %v, want an error that leaves the outcome open", err)
	}
	if got, err := double.Call(t.Context(), caller, at, 7); got != 7 || err != nil {
		t.Errorf("after the hang-up: got %d, %v", got, err)
	}
}

func TestARedisClientOnThePeerPortIsDropped(t *testing.T) {
	_, at, _ := start(t, Greeting{ID: "n1/a"}, twice)
	c, err := net.Dial("tcp", at.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_, _ = io.WriteString(c, "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n")
	if answer, _ := io.ReadAll(c); len(answer) > 0 {
		t.Errorf("got %q", answer)
	}
}

func TestACallToAFrozenPeerEndsWithItsContext(t *testing.T) {
	caller, _, _ := start(t, Greeting{ID: "n1/a", Cluster: "ours"}, twice)
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		frozen, _ := ln.Accept()
		defer frozen.Close()
		_, _ = receive[hello](frozen)
		_ = send(frozen, welcome{})
		_, _ = frozen.Read(make([]byte, 1))
		cancel()
		<-t.Context().Done()
	}()
	// It is larger than any socket's buffers, so the call would block for good.
	if _, err := (Method[[]byte, int]{}).Call(ctx, caller, Endpoint{ID: "n2/b", Addr: ln.Addr().String()}, make([]byte, 64<<20)); err == nil || errors.Is(err, ErrUnsent) {
		t.Errorf("got %v, want an error that leaves the outcome open", err)
	}
}

func TestAnUploadArrivesWholeOrSaysThatThePeerLacksIt(t *testing.T) {
	caller, _, _ := start(t, Greeting{ID: "n1/a", Cluster: "ours"}, twice)
	callee, at, _ := start(t, Greeting{ID: "n2/b", Cluster: "ours"}, twice)
	count, payload := Upload[string, int]{Name: "Count"}, []byte(strings.Repeat("ab", MinUpload))
	if _, err := count.Call(t.Context(), caller, at, "ab", payload); !errors.Is(err, ErrNoUpload) || !errors.Is(err, ErrUnsent) {
		t.Errorf("without a handler: got %v", err)
	}
	count.Handle(callee, func(text string, payload []byte) (int, error) {
		if text == "" {
			return 0, errors.New("nothing to count")
		}
		return strings.Count(string(payload), text), nil
	})
	if got, err := count.Call(t.Context(), caller, at, "ab", payload); got != MinUpload || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	if _, err := count.Call(t.Context(), caller, at, "", payload); err == nil || errors.Is(err, ErrUnsent) {
		t.Errorf("got %v, want an error that leaves the outcome open", err)
	}
}
