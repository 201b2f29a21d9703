package importer

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// noTouch is the command after which a connection's reads do not count as uses of the keys. Otherwise
// they renew keys under Tenure's IDLE, and change the order in which Redis evicts. Redis has it since 7.2.
func noTouch(ctx context.Context) *redis.StatusCmd {
	return redis.NewStatusCmd(ctx, "CLIENT", "NO-TOUCH", "ON")
}

// withoutTouching returns options with which each connection sends noTouch.
func withoutTouching(o redis.Options) redis.Options {
	first := o.OnConnect
	o.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		if first != nil {
			if err := first(ctx, conn); err != nil {
				return err
			}
		}
		return conn.Process(ctx, noTouch(ctx))
	}
	return o
}

// spareIdleKeys keeps the import from renewing the source's keys. If the source does not allow that, it
// warns of each database in which that matters.
func (p *Plan) spareIdleKeys(ctx context.Context) error {
	if p.source.noTouch == nil {
		p.from = withoutTouching(p.from)
		return nil
	}
	if p.source.identity.cluster == "" {
		return nil
	}
	for _, db := range p.source.databases {
		client := connect(ctx, p.from, db)
		list, err := readPolicies(ctx, client)
		client.Close()
		has := "has"
		switch kind := rediserr.KindOf(err); {
		case kind.Denied():
			has = "may have"
		case kind == rediserr.UnknownCommand || kind == rediserr.NeedsUpgrade: // it is too old for policies
			return nil
		case err != nil:
			return fmt.Errorf("db %d: %w", db, err)
		case !list.renewOnRead():
			continue
		}
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"the source's db %d %s an IDLE policy, whose keys the import will renew by reading them. To prevent that, give its user +client|no-touch: %v",
			db, has, p.source.noTouch))
	}
	return nil
}
