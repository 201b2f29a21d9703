package importer

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// clockTolerance is how far apart the clocks of the source and the target may be without a warning.
const clockTolerance = 250 * time.Millisecond

// A clockReading says that a server's clock is ahead of this machine's by offset, give or take margin.
type clockReading struct{ offset, margin time.Duration }

// readClock reads a server's clock. It asks within a transaction, to find out now whether the user may
// run one. If MULTI were refused during the import, the commands sent after it would run one by one.
func readClock(ctx context.Context, client *redis.Client) (clockReading, error) {
	tx := client.TxPipeline()
	now := tx.Time(ctx)
	sent := time.Now()
	if cmds, err := tx.Exec(ctx); err != nil {
		return clockReading{}, firstError(cmds, nil)
	}
	margin := time.Since(sent) / 2
	return clockReading{offset: now.Val().Sub(sent.Add(margin)), margin: margin}, nil
}

// compareClocks returns a warning if the clocks differ by more than the round trips can explain.
func compareClocks(source, target clockReading) (warning string, differ bool) {
	lead := source.offset - target.offset
	if lead.Abs()-source.margin-target.margin <= clockTolerance {
		return "", false
	}
	relation, effect := "ahead of", "later"
	if lead < 0 {
		relation, effect = "behind", "sooner"
	}
	return fmt.Sprintf("the source's clock is %v %s the cluster's. Deadlines are copied as they are, so keys will expire that much %s",
		lead.Abs().Round(10*time.Millisecond), relation, effect), true
}
