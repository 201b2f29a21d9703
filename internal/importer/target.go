package importer

import (
	"context"

	"github.com/redis/go-redis/v9"
)

type (
	command     []string
	transaction []command
)

// A target is one database of the cluster that is being written to.
type target struct {
	client   *redis.Client
	options  redis.Options
	db       int
	limits   limits
	policies policies
}

// run runs a transaction. It returns the reply to each command, and the first error among them.
func (t target) run(ctx context.Context, tx transaction) ([]*redis.Cmd, error) {
	pipe := t.client.TxPipeline()
	replies := make([]*redis.Cmd, len(tx))
	for i, c := range tx {
		args := make([]any, len(c))
		for j, arg := range c {
			args[j] = arg
		}
		replies[i] = pipe.Do(ctx, args...)
	}
	cmds, _ := pipe.Exec(ctx) // each command has its own error
	if err := firstError(cmds, nil); err != nil {
		return replies, targetError(err)
	}
	return replies, nil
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
