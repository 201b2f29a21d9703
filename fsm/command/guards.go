package command

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const guarding = Write | Fast | TenureOnly | IsGuard | TakesProtected | Inspects

var guardCommands = []Spec{
	{
		Name: "fenced", Arity: -3, Flags: guarding, Keys: oneKey, needs: needing(acl.Read, 0),
		Group: GroupLease, Since: versions.Leases, cost: byArgs, run: needsCommand, guard: fenced,
		Syntax:  "key token [command [arg [arg ...]]]",
		Summary: "Runs a command only while the token holds a lease. Without a command, it governs the transaction in which it comes first.",
	},
	{
		Name: "once", Arity: -3, Flags: guarding | DenyOOM, Keys: oneKey, existing: keyspace.TypeOnce,
		Group: GroupOnce, Since: versions.Leases, cost: byRecord, run: needsCommand, guard: once, Example: "ONCE D 100 GET S",
		Syntax:  "key milliseconds [command [arg [arg ...]]]",
		Summary: "Runs a command and stores its reply, or returns the stored reply. Without a command, it governs the transaction in which it comes first.",
	},
}

// needsCommand answers a bare guard that governs no transaction.
func needsCommand(tx *Tx, _ Args) reply.Value {
	return reply.Errorf("ERR %s needs a command, unless it comes first after MULTI", strings.ToUpper(tx.spec.Name))
}

// A Guard is a ONCE or a FENCED. It wraps a command, and decides whether that runs.
//
// A guarded [Call] is that of the innermost command, with a chain of guards. So code that asks what a call
// costs, reads or publishes needs to know nothing of guards.
//
// Guards that wrap no command are bare. They govern the transaction in which they come first. The Spec and
// the Args of a bare call are those of the last guard in its chain.
type Guard struct {
	Spec *Spec
	Args []string // the name, the key, and the milliseconds or the token
	// Digest identifies what a ONCE wraps. The client's node computes it, because the log does not keep the
	// arguments of scripts.
	Digest string
	Next   *Guard // the guard that this one wraps, or nil
}

const (
	// MaxGuards is the most guards of one command, or of one transaction.
	MaxGuards = 8
	// guardArgs counts a guard's own arguments, with its name.
	guardArgs = 3
)

// All yields g and the guards that it wraps. g may be nil.
func (g *Guard) All() iter.Seq[*Guard] {
	return func(yield func(*Guard) bool) {
		for at := g; at != nil && yield(at); {
			at = at.Next
		}
	}
}

// Key returns the key of the guard's lease or record.
func (g *Guard) Key() string { return g.Args[1] }

// Call returns the guard alone, as a call to check.
func (g *Guard) Call() Call { return Call{Spec: g.Spec, Args: g.Args} }

// IsOnce tells ONCE from FENCED.
func (g *Guard) IsOnce() bool { return g.Spec.Group == GroupOnce }

// Records counts the ONCE that wrap the call, or govern it if it is a transaction. Each may store its reply.
func (c Call) Records() (count int) {
	if c.IsTransaction() {
		bare, _ := SplitBareGuards(c.Body.Calls)
		for _, call := range bare {
			count += call.Records()
		}
	}
	for g := c.Guard; g != nil; g = g.Next {
		if g.IsOnce() {
			count++
		}
	}
	return min(count, MaxGuards)
}

// IsBareGuard reports whether the call has guards, but no command.
func (c Call) IsBareGuard() bool { return c.Spec.Is(IsGuard) }

// Guarded is what a guard wraps: a command, a transaction, or further guards around one of those.
type Guarded interface {
	// Run runs it. The result is not to be looked at, as this node may skip reads.
	Run() reply.Value
	// RunForReply runs it, and gives the same result on every node. It reports whether that is a refusal
	// which changed nothing.
	RunForReply() (value reply.Value, refused bool)
}

// A guardFunc is the handler of a guard. It returns an error to refuse the call without running inner.
type guardFunc func(tx *Tx, g *Guard, inner Guarded) (reply.Value, error)

// HandleGuard runs the handler of a guard, without any check.
func (tx *Tx) HandleGuard(g *Guard, inner Guarded) (reply.Value, error) {
	tx.spec = g.Spec
	return g.Spec.guard(tx, g, inner)
}

// parseGuarded takes the guards off a call that begins with one.
func parseGuarded(call Call, sharded bool) (_ Call, err error) {
	var outermost *Guard
	for next, count := &outermost, 0; call.Spec.Is(IsGuard); count++ {
		if count == MaxGuards {
			return Call{}, fmt.Errorf("ERR a command may be wrapped by at most %d of ONCE and FENCED", MaxGuards)
		}
		g := &Guard{Spec: call.Spec, Args: call.Args[:guardArgs:guardArgs]}
		*next, next = g, &g.Next
		if len(call.Args) == guardArgs {
			call.Guard = outermost
			return call, nil
		}
		if err := g.checkNumber(); err != nil {
			return Call{}, err
		}
		call, err = parseOne(call.Args[guardArgs:], sharded)
		if err != nil {
			return Call{}, err
		}
	}
	if err := call.CheckGuardable(); err != nil {
		return Call{}, err
	}
	outermost.setDigests(func() string { return digestOf(call) })
	call.Guard = outermost
	return call, nil
}

// checkNumber fails if the guard lacks its number, which would make an argument pass for the command.
func (g *Guard) checkNumber() error {
	_, err := ParseInt(g.Args[2])
	switch {
	case err == nil:
		return nil
	case g.IsOnce():
		return errOnceSyntax
	}
	return errToken
}

// setDigests gives each ONCE in a chain its digest.
func (g *Guard) setDigests(digest func() string) {
	for at := range g.All() {
		if at.IsOnce() {
			at.Digest = digest()
		}
	}
}

// CheckGuardable returns why a guard cannot wrap the call, or nil.
func (c Call) CheckGuardable() error {
	switch {
	case !c.Spec.TouchesData() || c.Spec.Is(NoScript) && c.Spec.Keys != scriptKeys:
		return fmt.Errorf("ERR ONCE and FENCED can wrap only a data command or a script, not '%s'", c.Spec.Name)
	case c.MayWait():
		return fmt.Errorf("ERR ONCE and FENCED cannot wrap a call of '%s' that blocks", c.Spec.Name)
	}
	return nil
}

// SplitBareGuards returns the bare calls at the head of a transaction, and the calls that they govern.
func SplitBareGuards(queued []Call) (bare, governed []Call) {
	n := 0
	for n < len(queued) && queued[n].IsBareGuard() {
		n++
	}
	return queued[:n], queued[n:]
}

// withDigest returns the calls of a transaction, in which each ONCE that governs it has its digest.
func withDigest(queued []Call) []Call {
	bare, governed := SplitBareGuards(queued)
	if len(bare) == 0 {
		return queued
	}
	queued = slices.Clone(queued)
	digest := sync.OnceValue(func() string { return digestOf(append([]Call{Transaction(nil)}, governed...)...) })
	for i := range bare {
		queued[i] = queued[i].WithOwnMemory()
		queued[i].Guard.setDigests(digest)
	}
	return queued
}

// guardedArgs returns the arguments of a guarded call as they were sent.
func (c Call) guardedArgs() (args []string) {
	for g := range c.Guard.All() {
		args = append(args, g.Args...)
	}
	if c.IsBareGuard() {
		return args
	}
	return append(args, c.Args...)
}

// ArgCount counts the arguments of the command and of its guards.
func (c Call) ArgCount() int {
	count := len(c.Args)
	for g := c.Guard; g != nil; g = g.Next {
		count += len(g.Args)
	}
	return count
}
