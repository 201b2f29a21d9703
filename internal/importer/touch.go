package importer

import (
	"cmp"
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

// Renewals returns a warning for each database whose keys would be renewed by being read. That happens only
// in a Tenure cluster that does not let the user send CLIENT NO-TOUCH.
func (d *Dataset) Renewals(ctx context.Context) (warnings []string, _ error) {
	m := d.masters[0]
	if m.noTouch == nil || m.identity.cluster == "" {
		return nil, nil
	}
	for _, db := range m.databases {
		client := connect(ctx, m.Options, db)
		list, err := readPolicies(ctx, client)
		client.Close()
		has := "has"
		switch kind := rediserr.KindOf(err); {
		case kind.Denied():
			has = "may have"
		case kind == rediserr.UnknownCommand || kind == rediserr.NeedsUpgrade: // it is too old for policies
			return nil, nil
		case err != nil:
			return nil, m.blame(fmt.Errorf("db %d: %w", db, err))
		case !list.renewOnRead():
			continue
		}
		warnings = append(warnings, fmt.Sprintf(
			"db %d %s an IDLE policy, whose keys are renewed by being read. To prevent that, give its user +client|no-touch: %v", db, has, m.noTouch))
	}
	return warnings, nil
}

// ExamineForReading is [Plan.ExamineTarget] for a caller that must change nothing. It fails if reading either
// side would renew keys.
func (p *Plan) ExamineForReading(ctx context.Context) (*Dataset, error) {
	target, err := p.ExamineTarget(ctx)
	if err != nil {
		return nil, err
	}
	return target, cmp.Or(p.Source.refuseRenewals(ctx, "source"), target.refuseRenewals(ctx, "target"))
}

func (d *Dataset) refuseRenewals(ctx context.Context, side string) error {
	renewals, err := d.Renewals(ctx)
	if len(renewals) > 0 {
		return fmt.Errorf("the %s's %s", side, renewals[0])
	}
	return err
}
