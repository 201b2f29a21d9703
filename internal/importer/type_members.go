package importer

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// readSetDeadlines is the readStep that adds deadlines to a page of a set's members.
func readSetDeadlines(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	deadlines := askMemberDeadlines(ctx, tx, "SPEXPIRETIME", k)
	return func() error { return k.completePage(deadlines.Val(), func(int) (string, bool) { return "", true }) }
}

// readScores is the readStep that adds deadlines to a page of a sorted set's members. It reads the scores
// again in the same transaction, so that each score is paired with its own deadline.
func readScores(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	scores := tx.Do(ctx, withNames(k.page, "ZMSCORE", k.name)...)
	deadlines := askMemberDeadlines(ctx, tx, "ZPEXPIRETIME", k)
	return func() error {
		values, _ := scores.Val().([]any)
		if len(values) != len(k.page) {
			return errChanged
		}
		return k.completePage(deadlines.Val(), func(i int) (string, bool) {
			score, exists := values[i].(string)
			return score, exists
		})
	}
}

func askMemberDeadlines(ctx context.Context, tx redis.Pipeliner, name string, k *keyCopy) *redis.IntSliceCmd {
	cmd := redis.NewIntSliceCmd(ctx, withNames(k.page, name, k.name, "MEMBERS", len(k.page))...)
	_ = tx.Process(ctx, cmd) // queuing cannot fail
	return cmd
}

// withNames returns args followed by the names of the members.
func withNames(members []element, args ...any) []any {
	for _, m := range members {
		args = append(args, m.name)
	}
	return args
}

func addMembers(key string, members []element) []command {
	c := command{"SADD", key}
	for _, m := range members {
		c = append(c, m.name)
	}
	return append([]command{c}, expireMembers("SPEXPIREAT", key, members)...)
}

// addScores passes each score on as the source wrote it. Every source writes enough digits to be exact.
func addScores(key string, members []element) []command {
	c := command{"ZADD", key}
	for _, m := range members {
		c = append(c, m.value, m.name)
	}
	return append([]command{c}, expireMembers("ZPEXPIREAT", key, members)...)
}

func expireMembers(name, key string, members []element) (commands []command) {
	for d, run := range runsByDeadline(members) {
		if d == never {
			continue
		}
		c := command{name, key, d.String(), "MEMBERS", strconv.Itoa(len(run))}
		for _, m := range run {
			c = append(c, m.name)
		}
		commands = append(commands, c)
	}
	return commands
}
