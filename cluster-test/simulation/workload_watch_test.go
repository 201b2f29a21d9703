package simulation

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// watchers is the workload of WATCH. Each transaction appends the length that its client has read to a list.
// So a line is in the wrong place if a change went unnoticed, as one in another shard might.
type watchers struct {
	key string

	mu      sync.Mutex
	appends writes // by their lines: "id length"
	lines   []string
}

func newWatchers(prefix string) *watchers {
	return &watchers{key: prefix + "watched", appends: writes{}}
}

func (w *watchers) newClients() []func(*client) { return []func(*client){w.append} }

func (w *watchers) append(c *client) {
	if _, err := c.read("WATCH", w.key); err != nil {
		return
	}
	// A watch belongs to its connection, so the rest follows no MOVED.
	length := c.exchangeHere([]command.Call{mustParse([]string{"LLEN", w.key})}, c.do)[0]
	if length.outcome != history.Done {
		return
	}
	// The longer pauses let the slot leave and come back.
	time.Sleep(between(c.random, time.Millisecond, 400*time.Millisecond))
	line := fmt.Sprint(c.random.Uint64(), " ", length.reply.Int)
	exec := command.Transaction(mustParseAll([][]string{{"RPUSH", w.key, line}}))
	a := c.exchangeHere([]command.Call{exec}, c.do)[0]
	switch {
	case a.outcome != history.Done:
	case a.reply.Kind == reply.KindNullArray:
		a.outcome = history.Refused
		c.tally.addEffect(watchFailed)
	case a.reply.IsError():
		c.violate(legalHistory, "EXEC: %s", a.reply.Text)
	default:
		c.tally.addEffect(watchHeld)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.appends[line] = a.outcome
}

func (w *watchers) readAll(readers []*client) error {
	lines, err := readers[0].read("LRANGE", w.key, "0", "-1")
	for _, line := range lines.Items {
		w.lines = append(w.lines, line.Text)
	}
	return err
}

func (w *watchers) check(string) error {
	for i, line := range w.lines {
		if read := strings.Fields(line)[1]; read != strconv.Itoa(i) {
			return fmt.Errorf("a transaction ran on a watched list of %d lines, which had %s when it was read", i, read)
		}
	}
	lost, err := w.appends.missing(w.lines)
	if err != nil {
		return fmt.Errorf("in the watched list, %w", err)
	}
	if len(lost) > 0 {
		return fmt.Errorf("the watched list lacks %q", lost)
	}
	return nil
}
