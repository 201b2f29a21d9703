package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
)

const (
	// sampleTime is how long the source's writes are watched.
	sampleTime = time.Second
	// wantedOutage is how long a break in the link the backlog should cover.
	wantedOutage = time.Minute
	// These are cautious rates for the first copy, per second.
	copiedKeys, copiedElements, copiedBytes = 50_000, 200_000, 10 << 20
)

// A writeSample is what INFO says of one master's stream of writes.
type writeSample struct {
	at          time.Time
	streamed    bool  // it keeps a backlog, so that its offset moves
	offset      int64 // in the stream
	received    int64 // bytes from clients, reads included
	changes     int64 // since it last saved
	backlogSize int64
}

func sampleWrites(ctx context.Context, source *importer.Dataset) (samples []writeSample, _ error) {
	err := source.AskEach(ctx, func(_ int, client *redis.Client) error {
		info, err := client.InfoMap(ctx).Result()
		number := func(section, field string) int64 {
			n, _ := strconv.ParseInt(info[section][field], 10, 64) // 0 for what a managed service hides
			return n
		}
		samples = append(samples, writeSample{
			at: time.Now(), streamed: number("Replication", "repl_backlog_active") == 1,
			offset: number("Replication", "master_repl_offset"), backlogSize: number("Replication", "repl_backlog_size"),
			received: number("Stats", "total_net_input_bytes"), changes: number("Persistence", "rdb_changes_since_last_save"),
		})
		return err
	})
	return samples, err
}

// A writeLoad is how fast a master's stream of writes grows, in bytes a second, and how much of it the master keeps.
type writeLoad struct{ rate, backlogSize int64 }

// measureWrites must run before the dry run's own reads, which would count as input. Without a replica, a master
// has no stream to measure, so all its input stands in for that.
func measureWrites(ctx context.Context, source *importer.Dataset) ([]writeLoad, error) {
	before, err := sampleWrites(ctx, source)
	if err != nil {
		return nil, err
	}
	if !notify.Sleep(ctx, sampleTime) {
		return nil, ctx.Err()
	}
	after, err := sampleWrites(ctx, source)
	loads := make([]writeLoad, len(after))
	for i, b := range after {
		a, bytes := before[i], int64(0)
		switch {
		case a.streamed:
			bytes = b.offset - a.offset
		case a.changes != b.changes:
			bytes = b.received - a.received
		}
		loads[i] = writeLoad{max(0, int64(float64(bytes)/b.at.Sub(a.at).Seconds())), b.backlogSize}
	}
	return loads, err
}

// copyTime estimates how long the first copy takes.
func copyTime(total Size) time.Duration {
	seconds := float64(total.Keys)/copiedKeys + float64(total.Elements)/copiedElements + float64(total.Bytes)/copiedBytes
	return time.Duration(seconds+1) * time.Second
}

// checkBuffers adds to the report whether one master keeps enough of its stream.
func checkBuffers(ctx context.Context, client *redis.Client, load writeLoad, r *Report) error {
	const setting = "client-output-buffer-limit"
	addr, copying := client.Options().Addr, copyTime(r.Total())
	r.find("%s takes about %s of writes a second", addr, inBytes(load.rate))

	wanted := load.rate * int64(wantedOutage.Seconds())
	if load.backlogSize < wanted {
		r.warn("%s: its repl-backlog-size of %s covers a break of %v, and a longer one needs a new copy. For %v, raise it to %s",
			addr, inBytes(load.backlogSize), (time.Duration(load.backlogSize*1000/load.rate) * time.Millisecond).Round(100*time.Millisecond), wantedOutage, inBytes(wanted))
	} else {
		r.find("%s: its backlog of %s covers a break of %v or more", addr, inBytes(load.backlogSize), wantedOutage)
	}

	settings, err := client.ConfigGet(ctx, setting).Result()
	if rediserr.KindOf(err) == rediserr.NoReply {
		return err
	}
	limit, known := parseReplicaLimit(settings[setting])
	needed := load.rate * int64(copying.Seconds())
	switch {
	case !known:
		r.warn("%s does not show its %s. Its limit for replicas must hold the writes that arrive during the first copy, now about %s", addr, setting, inBytes(needed))
	case !limit.holds(load.rate, copying):
		r.warn("%s: its replica buffer looks too small for the %s of writes that arrive during a first copy of about %v. Raise its %s for replicas",
			addr, inBytes(needed), copying, setting)
	default:
		r.find("%s: its replica buffer holds the %s of writes that arrive during a first copy of about %v", addr, inBytes(needed), copying)
	}
	return nil
}

// A bufferLimit is one class of client-output-buffer-limit. A size of 0 is no limit.
type bufferLimit struct{ hard, soft, softSeconds int64 }

func parseReplicaLimit(setting string) (limit bufferLimit, ok bool) {
	_, rest, _ := strings.Cut(strings.Replace(setting, "replica", "slave", 1), "slave")
	_, err := fmt.Sscan(rest, &limit.hard, &limit.soft, &limit.softSeconds)
	return limit, err == nil
}

// holds reports whether a buffer that grows at that rate stays within the limit for so long.
func (l bufferLimit) holds(rate int64, d time.Duration) bool {
	seconds := int64(d.Seconds())
	return (l.hard == 0 || rate*seconds < l.hard) && (l.soft == 0 || rate*(seconds-l.softSeconds) < l.soft)
}

// checkPSYNC adds to the report whether one master seems to allow PSYNC. A valid call would make the master fork.
// One without arguments shows only that the command exists, as the arguments are counted before the user's
// rights are checked. So it asks ACL DRYRUN about those, and also tries REPLCONF, which is in the same categories.
func checkPSYNC(ctx context.Context, client *redis.Client, r *Report) error {
	psync := client.Do(ctx, "PSYNC").Err()
	replconf := client.Do(ctx, "REPLCONF").Err()
	verdict, dryRun := client.ACLDryRun(ctx, cmp.Or(client.Options().Username, "default"), "PSYNC", "?", "-1").Result()
	for _, err := range []error{psync, replconf, dryRun} {
		if rediserr.KindOf(err) == rediserr.NoReply {
			return err
		}
	}
	const advice = "%s refuses %s. Allow +psync +replconf, or import with --prune in place of --follow"
	addr := client.Options().Addr
	switch {
	case rediserr.KindOf(psync) != rediserr.WrongArity:
		r.fail(advice, addr, fmt.Sprintf("PSYNC (%v)", psync))
	case replconf != nil && rediserr.KindOf(replconf) != rediserr.WrongArity:
		r.fail(advice, addr, fmt.Sprintf("REPLCONF (%v)", replconf))
	case dryRun != nil:
		r.find("%s has PSYNC and allows REPLCONF, but does not tell whether this user may run PSYNC", addr)
	case verdict != "OK":
		r.fail(advice, addr, fmt.Sprintf("PSYNC (%s)", verdict))
	default:
		r.find("%s seems to allow PSYNC", addr)
	}
	return nil
}
