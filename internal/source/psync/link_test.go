package psync

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/source"
)

func TestASnapshotOfEitherFormIsFollowedByTheStream(t *testing.T) {
	data := "REDIS" + secondID[1:] + "!" + strings.Repeat("x", 2*bufferSize) // with nearly a mark in it
	writes := frames("SET k v")
	for form, c := range map[string]struct {
		answers map[string]string
		size    int
	}{
		"sized":  {map[string]string{"PSYNC": fmt.Sprintf("\n+FULLRESYNC %s 70\r\n\n\n$%d\r\n%s%s", firstID, len(data), data, writes)}, len(data)},
		"marked": {map[string]string{"PSYNC": fmt.Sprintf("+FULLRESYNC %s 70\r\n$EOF:%s\r\n%s%[2]s", firstID, secondID, data), "REPLCONF ACK": writes}, -1},
	} {
		t.Run(form, func(t *testing.T) {
			master := startMaster(t, c.answers)
			link := master.dial(t, Position{})
			master.await("PSYNC ? -1")
			snapshot, size, err := link.Snapshot()
			if err != nil || size != int64(c.size) || !link.IsFullCopy() {
				t.Fatalf("got a size of %d and %v, want %d", size, err, c.size)
			}
			got := make([]byte, len(data)) // as a parser does, this never meets the end
			if _, err := io.ReadFull(snapshot, got); err != nil || string(got) != data {
				t.Fatalf("the snapshot differs (%v)", err)
			}
			link.Select(3)
			units, err := link.Next()
			if err != nil || show(units[:1]) != "3: SET k v" || units[0].End != (Position{firstID, 70 + int64(len(writes)), 3}) {
				t.Errorf("got %+v and %v", units, err)
			}
		})
	}
}

func TestLongAndShortArgumentsStayIntact(t *testing.T) {
	var lines []string
	for i, size := range []int{1, blockSize / 4, blockSize / 4, blockSize / 4, blockSize / 4, 3 * bufferSize, 2} {
		lines = append(lines, "SET k "+strings.Repeat(fmt.Sprint(i), size))
	}
	units, err := readAll(frames(lines...), source.Master{}, command.DefaultLimits())
	if err != nil || show(units) != "0: "+strings.Join(lines, " | 0: ") {
		t.Errorf("got %d units that differ from what was sent, and %v", len(units), err)
	}
}

func TestAMarkIsFoundInWhateverPiecesItArrives(t *testing.T) {
	data := "text" + firstID[1:] + "."
	in := bufio.NewReader(iotest.OneByteReader(strings.NewReader("$EOF:" + firstID + "\r\n" + data + firstID + "rest")))
	snapshot, _, _ := openSnapshot(in)
	got, err := io.ReadAll(snapshot)
	rest, _ := io.ReadAll(in)
	if err != nil || string(got) != data || string(rest) != "rest" {
		t.Errorf("got %q, %v, and then %q", got, err, rest)
	}
}

func TestABrokenSnapshotIsNotTakenForAWholeOne(t *testing.T) {
	for _, header := range []string{"$100", "$EOF:" + secondID} {
		master := startMaster(t, map[string]string{"PSYNC": "+FULLRESYNC " + firstID + " 0\r\n" + header + "\r\nREDIS" + hangUp})
		snapshot, _, _ := master.dial(t, Position{}).Snapshot()
		if _, err := io.ReadAll(snapshot); !source.IsUnavailable(err) || errors.Is(err, io.EOF) {
			t.Errorf("after %s, got %v", header, err)
		}
	}
}

func TestALinkContinuesUnderANewIDAndAcknowledgesWhatIsApplied(t *testing.T) {
	writes := frames("INCR n", "REPLCONF GETACK *")
	master := startMaster(t, map[string]string{"PSYNC": "+CONTINUE " + secondID + "\r\n" + writes, "REPLCONF version": "-ERR Unrecognized REPLCONF option\r\n"})
	master.Options.Username, master.Options.Password = "mover", "secret"
	link := master.dial(t, Position{firstID, 500, 2})
	for _, line := range []string{"AUTH mover secret", "REPLCONF capa eof capa psync2", "PSYNC " + firstID + " 501", "REPLCONF ACK 0"} {
		master.await(line)
	}
	units, err := link.Next()
	if err != nil || link.IsFullCopy() || link.Start() != (Position{secondID, 500, 2}) || show(units) != "2: INCR n" {
		t.Fatalf("began at %+v, and got %+v and %v", link.Start(), units, err)
	}
	link.Applied(units[len(units)-1].End.Offset)
	master.await(fmt.Sprint("REPLCONF ACK ", 500+len(writes)))
}

func TestTheFailuresOfAHandshakeAreToldApart(t *testing.T) {
	const refused, unavailable, wrongLogin, other = "refused", "unavailable", "wrong login", "other"
	for _, c := range []struct{ command, answer, want string }{
		{"PSYNC", "-ERR unknown command 'PSYNC'\r\n", refused},
		{"PSYNC", "-NOPERM this user has no permissions to run the 'psync' command\r\n", refused},
		{"PSYNC", hangUp, refused},
		{"PSYNC", "+OK\r\n", refused},
		{"PSYNC", "+CONTINUE\r\n", refused}, // there is nothing to continue
		{"REPLCONF", "-ERR unknown command 'REPLCONF'\r\n", refused},
		{"PSYNC", "-NOMASTERLINK Can't SYNC while not connected with my master\r\n", unavailable},
		{"PSYNC", "-LOADING Redis is loading the dataset in memory\r\n", unavailable},
		{"PING", "-BUSY Redis is busy running a script\r\n", unavailable},
		{"AUTH", "-ERR max number of clients reached\r\n", unavailable},
		{"AUTH", hangUp, unavailable},
		{"AUTH", "-WRONGPASS invalid username-password pair\r\n", wrongLogin},
		{"PING", "-NOAUTH Authentication required.\r\n", wrongLogin},
		{"AUTH", "-ERR unknown command 'AUTH', with args beginning with: 'default' 'secret'\r\n", other},
	} {
		master := startMaster(t, map[string]string{c.command: c.answer})
		master.Options.Password = "secret"
		_, err := Dial(t.Context(), master.Master, command.DefaultLimits(), Position{})
		is := map[string]bool{refused: errors.Is(err, ErrRefused), unavailable: source.IsUnavailable(err), wrongLogin: source.IsWrongLogin(err)}
		for kind, matches := range is {
			if err == nil || matches != (kind == c.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s answered by %q gave %v, want it to be %s", c.command, c.answer, err, c.want)
			}
		}
	}
}

func TestAnEndedContextInterruptsALink(t *testing.T) {
	master := startMaster(t, map[string]string{"PSYNC": "+CONTINUE\r\n"})
	ctx, cancel := context.WithCancel(t.Context())
	link, err := Dial(ctx, master.Master, command.DefaultLimits(), Position{ID: firstID})
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	cancel()
	if _, err := link.Next(); !errors.Is(err, context.Canceled) || source.IsUnavailable(err) {
		t.Errorf("got %v", err)
	}
}

func TestASlowLoadKeepsItsLinkAndASilentMasterLosesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer ours.Close()
		out := &socket{ctx: t.Context(), conn: ours, patience: maxSilence}
		acks := &acker{out: out, wake: make(chan struct{}, 1)}
		go acks.run(t.Context())
		expect := func(want string, after time.Duration) {
			start, got := time.Now(), make([]byte, len(want))
			if _, err := io.ReadFull(theirs, got); err != nil || string(got) != want || time.Since(start) != after {
				t.Fatalf("got %q (%v) after %v, want %q after %v", got, err, time.Since(start), want, after)
			}
		}
		expect("\n\n", 2*ackInterval)
		acks.beginStream()
		expect(frames("REPLCONF ACK 0"), 0)
		acks.advance(7)
		expect(frames("REPLCONF ACK 7"), quickAckInterval)
		acks.requested(20)
		expect(frames("REPLCONF ACK 7"), 0)
		acks.advance(20)
		expect(frames("REPLCONF ACK 20"), 0)

		if _, err := out.Read(make([]byte, 1)); !source.IsUnavailable(err) || !errors.Is(err, errSilent) {
			t.Errorf("got %v from a silent master", err)
		}
	})
}
