package clustertest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A bank moves amounts between accounts that all start at 0. A transfer reads two balances
// and overwrites them, so one that is not isolated, or not atomic, changes the sum. It also
// appends itself to a ledger, which shows which transfers were applied.
type bank struct {
	accounts []string
	ledger   string
	serial   atomic.Int64

	mu        sync.Mutex
	transfers journal
}

const (
	transferScript = `
		local balances = redis.call('MGET', KEYS[1], KEYS[2])
		redis.call('SET', KEYS[1], (balances[1] or 0) - ARGV[1])
		redis.call('SET', KEYS[2], (balances[2] or 0) + ARGV[1])
		return redis.call('RPUSH', KEYS[3], ARGV[2])`
	auditScript = `
		local balances = {}
		for i, key in ipairs(KEYS) do balances[i] = redis.call('GET', key) end
		return balances`
	// ledgerLine has a serial number, the two accounts and the amount.
	ledgerLine = "%d:%d>%d:%d"
)

func newBank(round string) *bank {
	b := &bank{ledger: fmt.Sprint(round, ":ledger"), transfers: journal{}}
	for i := range 6 {
		b.accounts = append(b.accounts, fmt.Sprint(round, ":account", i))
	}
	return b
}

func (b *bank) keys() []string { return append([]string{b.ledger}, b.accounts...) }

func (b *bank) roles() []role {
	return []role{{"transfer by WATCH", b.transfer(b.byWatch)}, {"transfer by script", b.transfer(b.byScript)}, {"audit", b.audit}}
}

type transfer struct {
	from, to, line string
	amount         int
}

func (b *bank) transfer(by func(*caller, transfer) (history.Outcome, error)) func(*caller) (history.Outcome, error) {
	return func(c *caller) (history.Outcome, error) {
		order, amount := c.random.Perm(len(b.accounts)), 1+c.random.IntN(1000)
		line := fmt.Sprintf(ledgerLine, b.serial.Add(1), order[0], order[1], amount)
		outcome, err := by(c, transfer{from: b.accounts[order[0]], to: b.accounts[order[1]], line: line, amount: amount})
		b.mu.Lock()
		defer b.mu.Unlock()
		b.transfers[line] = outcome
		return outcome, err
	}
}

func (b *bank) byWatch(c *caller, t transfer) (history.Outcome, error) {
	both := t.from + " " + t.to
	v, outcome, err := c.call(resptest.Split("WATCH "+both, "MGET "+both)...)
	if outcome != history.Done || err != nil {
		return unsent, err
	}
	balances, err := parseBalances(v, 2)
	if err != nil {
		return outcome, err
	}
	v, outcome, err = c.call(atomically(
		fmt.Sprint("SET ", t.from, " ", balances[0]-t.amount),
		fmt.Sprint("SET ", t.to, " ", balances[1]+t.amount),
		fmt.Sprint("RPUSH ", b.ledger, " ", t.line))...)
	if outcome == history.Done && isNull(v) {
		outcome = conflict
	}
	return outcome, err
}

func (b *bank) byScript(c *caller, t transfer) (history.Outcome, error) {
	_, outcome, err := c.call(eval(transferScript, fmt.Sprintln(3, t.from, t.to, b.ledger, t.amount, t.line)))
	return outcome, err
}

// audit reads all balances at once, in any of the three ways to do so.
func (b *bank) audit(c *caller) (history.Outcome, error) {
	all := strings.Join(b.accounts, " ")
	var gets []string
	for _, account := range b.accounts {
		gets = append(gets, "GET "+account)
	}
	script := [][]string{eval(auditScript, fmt.Sprintln(len(b.accounts), all))}
	v, outcome, err := c.call(pick(c.random, resptest.Split("MGET "+all), atomically(gets...), script)...)
	if outcome == history.Done && err == nil {
		_, err = b.balanced(v)
	}
	return outcome, err
}

func (b *bank) balanced(reading reply.Value) ([]int, error) {
	balances, err := parseBalances(reading, len(b.accounts))
	sum := 0
	for _, balance := range balances {
		sum += balance
	}
	if sum != 0 {
		return nil, fmt.Errorf("the balances %v sum to %d, not 0", balances, sum)
	}
	return balances, err
}

func parseBalances(reading reply.Value, count int) (balances []int, err error) {
	if len(reading.Items) != count {
		return nil, fmt.Errorf("got %s, want %d balances", resptest.Format(reading), count)
	}
	balances = make([]int, count)
	for i, text := range texts(reading) {
		if balances[i], err = strconv.Atoi(cmp.Or(text, "0")); err != nil {
			return nil, err
		}
	}
	return balances, nil
}

func (b *bank) lastRead() []string {
	return []string{"MGET " + strings.Join(b.accounts, " "), "LRANGE " + b.ledger + " 0 -1"}
}

func (b *bank) check(replies []reply.Value) error {
	balances, err := b.balanced(replies[0])
	if err != nil {
		return err
	}
	ledger := texts(replies[1])
	if missing, err := b.transfers.missing(ledger); err != nil {
		return fmt.Errorf("in the ledger, %w", err)
	} else if len(missing) > 0 {
		return fmt.Errorf("the ledger lacks the acknowledged transfers %q", missing)
	}
	want := make([]int, len(b.accounts))
	for _, line := range ledger {
		var serial, from, to, amount int
		if _, err := fmt.Sscanf(line, ledgerLine, &serial, &from, &to, &amount); err != nil {
			return err
		}
		want[from] -= amount
		want[to] += amount
	}
	if !slices.Equal(balances, want) {
		return fmt.Errorf("the balances are %v, but the ledger gives %v", balances, want)
	}
	return nil
}
