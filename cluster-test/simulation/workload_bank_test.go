package simulation

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

// transferScript reads before it writes, so it gives a wrong sum if it runs on one state and is applied to another.
const transferScript = `
local function add(account, amount)
  redis.call('HSET', KEYS[1], account, (redis.call('HGET', KEYS[1], account) or 0) + amount)
end
add(ARGV[2], -1)
add(ARGV[3], 1)
return redis.call('RPUSH', KEYS[2], ARGV[1])`

// A bank is the workload of scripts. Each moves one unit between two accounts, and adds a line to a
// ledger. The ledger must have every acknowledged transfer once, and must give the final balances.
type bank struct {
	accounts, ledger string // the keys

	mu        sync.Mutex
	transfers writes // by their lines: "id from to"
	lines     []reply.Value
	balances  []reply.Value // of accountNames
}

var accountNames = []string{"a", "b", "c"}

func newBank(prefix string) *bank {
	return &bank{accounts: prefix + "accounts", ledger: prefix + "ledger", transfers: writes{}}
}

func (b *bank) newClients() []func(*client) { return []func(*client){b.transfer} }

func (b *bank) transfer(c *client) {
	time.Sleep(between(c.random, 20*time.Millisecond, 300*time.Millisecond)) // scripts cost more CPU time than other commands
	from, to := pick(c.random, accountNames...), pick(c.random, accountNames...)
	line := fmt.Sprint(c.random.Uint64(), " ", from, " ", to)
	a := c.pipeline([]string{"EVAL", transferScript, "2", b.accounts, b.ledger, line, from, to})[0]
	if a.outcome == history.Done && a.reply.IsError() {
		c.violate(legalHistory, "a transfer: %s", a.reply.Text)
	}
	if a.outcome == history.Uncertain {
		a.outcome = b.findOut(c, line)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.transfers[line] = a.outcome
}

// findOut reads whether an uncertain transfer was applied. After the reply it can no longer land.
func (b *bank) findOut(c *client, line string) history.Outcome {
	position, err := c.read("LPOS", b.ledger, line)
	switch {
	case err != nil:
		return history.Uncertain
	case position.Kind == reply.KindInt:
		return history.Done
	}
	return history.Refused
}

func (b *bank) readAll(readers []*client) error {
	const script = `return {redis.call('LRANGE', KEYS[2], 0, -1), redis.call('HMGET', KEYS[1], unpack(ARGV))}`
	both, err := readers[0].read(append([]string{"EVAL", script, "2", b.accounts, b.ledger}, accountNames...)...)
	if err != nil {
		return err
	}
	b.lines, b.balances = both.Items[0].Items, both.Items[1].Items
	return nil
}

func (b *bank) check(string) error {
	var lines []string
	want := map[string]int{}
	for _, line := range b.lines {
		lines = append(lines, line.Text)
		words := strings.Fields(line.Text)
		want[words[1]]--
		want[words[2]]++
	}
	lost, err := b.transfers.missing(lines)
	if err != nil {
		return fmt.Errorf("in the ledger, %w", err)
	}
	if len(lost) > 0 {
		return fmt.Errorf("the ledger lacks the acknowledged transfers %q", lost)
	}
	for i, name := range accountNames {
		if got := cmp.Or(b.balances[i].Text, "0"); got != strconv.Itoa(want[name]) {
			return fmt.Errorf("account %s has %s, but the ledger gives %d", name, got, want[name])
		}
	}
	return nil
}
