package importer

import (
	"context"

	"github.com/redis/go-redis/v9"
)

type (
	command     []string
	transaction []command
)

func (c command) args() []any {
	args := make([]any, len(c))
	for i, arg := range c {
		args[i] = arg
	}
	return args
}

// A target is one database of one shard of the cluster that is being written to.
type target struct {
	targetShard
	client   *redis.Client
	db       int
	limits   limits
	policies policies
}

// run runs a transaction. It returns the reply to each command, and the first error among them.
func (t target) run(ctx context.Context, tx transaction) ([]*redis.Cmd, error) {
	pipe := t.client.TxPipeline()
	replies := make([]*redis.Cmd, len(tx))
	for i, c := range tx {
		replies[i] = pipe.Do(ctx, c.args()...)
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	return replies, t.blame(firstError(replies, nil))
}

// runAll is like run, for the transactions of several keys, which merged has one after another. A shard refuses a
// transaction that spans slots, so there it runs each by itself, all in one round trip.
func (t target) runAll(ctx context.Context, merged transaction, parts []transaction) ([]*redis.Cmd, error) {
	if !t.isShard() {
		return t.run(ctx, merged)
	}
	replies := make([]*redis.Cmd, 0, len(merged))
	groups := make([][]redis.Cmder, len(parts))
	for i, part := range parts {
		for _, c := range part {
			reply := redis.NewCmd(ctx, c.args()...)
			replies, groups[i] = append(replies, reply), append(groups[i], reply)
		}
	}
	runKeyByKey(ctx, t.client, groups)
	return replies, t.blame(firstError(replies, nil))
}

// replacement returns the transaction that replaces a key on the target. The key must fit in one page.
func replacement(k *keyCopy) transaction {
	if k.dataType.replace != nil {
		return transaction{k.dataType.replace(k.name, k.page, k.deadline)}
	}
	tx := append(transaction{{"DEL", k.name}}, k.dataType.add(k.name, k.page)...)
	if k.deadline != never {
		tx = append(tx, command{"PEXPIREAT", k.name, k.deadline.String()})
	}
	return tx
}
