// Package aclload gives a cluster the users of a backup, by transactions of ACL SETUSER.
//
// A transaction is applied whole or not at all, but it does not undo its other commands if one fails. So [Check]
// first rules out the causes of such a failure, and [Plan.Run] says how far it has come.
package aclload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// batchSize is how many users go into one transaction. A cluster refuses the work of 2,000.
const batchSize = 1000

// A Plan is the commands that restore a backup's users.
type Plan struct {
	// Others names the cluster's users that the backup lacks, who stay as they are. It is empty if
	// the connection may not list the users.
	Others []string
	// KeepsDefaultPasswords is set if the backup has no password for the default user.
	KeepsDefaultPasswords bool

	users []*acl.User
}

// Check makes a plan, and finds out whether the cluster would take it from the connection's user. It changes
// nothing, and leaves conn within a transaction: close it afterwards. login is the name under which conn has logged in, or "".
func Check(ctx context.Context, conn *redis.Conn, users *acl.Users, login string) (*Plan, error) {
	// Neither right is required, so neither error counts.
	self, _ := conn.Do(ctx, "ACL", "WHOAMI").Text()
	present, _ := conn.Do(ctx, "ACL", "USERS").StringSlice()

	p := newPlan(users, cmp.Or(self, login, acl.DefaultName))
	p.Others = slices.DeleteFunc(present, func(name string) bool { return users.Named(name) != nil })
	total := len(p.users) + len(p.Others)
	if total > acl.MaxUsers {
		return nil, fmt.Errorf("the cluster would have %d users, and may have %d: delete some of its own", total, acl.MaxUsers)
	}
	if _, err := transact(ctx, conn, nil); err != nil {
		return nil, explainDenial(err)
	}
	// The node checks the rights, the rules and the size as it queues each command. The largest
	// transaction stands for all.
	largest := slices.MaxFunc(slices.Collect(slices.Chunk(p.users, batchSize)), func(a, b []*acl.User) int { return size(a) - size(b) })
	return p, explainDenial(queue(ctx, conn, largest))
}

// newPlan puts the user named self last, because its new rules may forbid any further command.
func newPlan(users *acl.Users, self string) *Plan {
	p := &Plan{KeepsDefaultPasswords: keepsPasswords(users.Named(acl.DefaultName))}
	for _, name := range users.Names() {
		if name != self {
			p.users = append(p.users, users.Named(name))
		}
	}
	if users.Named(self) != nil {
		p.users = append(p.users, users.Named(self))
	}
	return p
}

// keepsPasswords reports whether u is the default user, and has no password. Its cluster may well have relied on
// --requirepass, which a backup lacks. To copy that would open the new cluster to everyone, or lock everyone out.
func keepsPasswords(u *acl.User) bool { return u.Name == acl.DefaultName && len(u.Passwords()) == 0 }

// rules returns what turns any user of that name into u.
func rules(u *acl.User) []string {
	if keepsPasswords(u) {
		own := slices.DeleteFunc(u.Rules(), func(rule string) bool { return rule == "nopass" })
		return append([]string{"resetkeys", "resetchannels", "clearselectors"}, own...)
	}
	return append([]string{"reset"}, u.Rules()...)
}

func size(users []*acl.User) (bytes int) {
	for _, u := range users {
		for _, rule := range u.Rules() {
			bytes += len(rule)
		}
		bytes += len(u.Name)
	}
	return bytes
}

func explainDenial(err error) error {
	kind := rediserr.KindOf(err)
	if kind.Denied() || kind == rediserr.ExecAbort { // which is how EXEC itself is denied
		return fmt.Errorf("%w. Restoring users needs +acl|setuser +multi +exec", err)
	}
	return err
}

// Run restores the users. An error from it says how many of them have been restored.
func (p *Plan) Run(ctx context.Context, conn *redis.Conn) error {
	done := 0
	for batch := range slices.Chunk(p.users, batchSize) {
		replies, err := transact(ctx, conn, batch)
		if doubt, ok := errors.AsType[inDoubt](err); ok {
			return fmt.Errorf("either %d or %d of the %d users were restored: %w", done, done+len(batch), len(p.users), doubt.error)
		}
		for i, reply := range replies {
			refusal, refused := reply.(error)
			if !refused {
				done++
			} else if err == nil {
				err = fmt.Errorf("the first to be refused was %q: %w", batch[i].Name, refusal)
			}
		}
		if err != nil {
			return fmt.Errorf("%d of the %d users were restored: %w", done, len(p.users), err)
		}
	}
	return nil
}

// inDoubt is the failure of a transaction that may have been applied.
type inDoubt struct{ error }

// transact sets the users in one transaction, and returns a reply for each.
func transact(ctx context.Context, conn *redis.Conn, users []*acl.User) ([]any, error) {
	if err := queue(ctx, conn, users); err != nil {
		return nil, err
	}
	replies, err := conn.Do(ctx, "EXEC").Slice()
	switch rediserr.KindOf(err) {
	case rediserr.NoReply, rediserr.Uncertain:
		return nil, inDoubt{err}
	default:
		return replies, err
	}
}

// queue begins a transaction that sets the users. It waits for the reply to MULTI, as the commands
// would take effect at once if that were refused.
func queue(ctx context.Context, conn *redis.Conn, users []*acl.User) error {
	if err := conn.Do(ctx, "MULTI").Err(); err != nil {
		return err
	}
	_, err := conn.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, u := range users {
			pipe.ACLSetUser(ctx, u.Name, rules(u)...)
		}
		return nil
	})
	return err
}
