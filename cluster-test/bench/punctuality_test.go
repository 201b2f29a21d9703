package bench

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

// So many keys fall due over duePeriod. The subscriber gives up after listening from the first deadline.
const (
	dueKeys = 10_000
	// sparseKeys are so few that no entry follows the one that deletes each.
	sparseKeys = 200
	duePeriod  = 5 * time.Second
	listening  = 20 * time.Second
)

var expiryDelay = measure{expiryGroup, "Delay of an expiry event at p99", "ms", true}

// A lateness is how long after its deadline each key's event came.
type lateness struct {
	delays []time.Duration
	// missing is the least delay that each event can have which had not come in the end.
	missing []time.Duration
}

// BenchmarkPunctuality lets some keys fall due among many that live on. Redis and etcd run once,
// because they are slow at it, and late by far more than they vary.
func BenchmarkPunctuality(b *testing.B) {
	runs := map[system][]lateness{}
	add := func(of system, l lateness) {
		runs[of] = append(runs[of], l)
		results.add(expiryDelay, of, milliseconds(percentile(slices.Concat(l.delays, l.missing), 99)))
		if len(l.missing) > 0 {
			results.row(expiryDelay).isLowerBound[of] = true
		}
	}
	var sparse []lateness
	for _, s := range append([]subject{redis}, slices.Repeat([]subject{tenure}, *rounds)...) {
		s.with(b, "events", func(d deployment) {
			d.loadInBulk(*keyCount)
			add(s.system, d.lateness(dueKeys, settling))
			if s.system == tenureSystem {
				sparse = append(sparse, d.lateness(sparseKeys, time.Second))
			}
		})
	}
	withEtcd(b, "events", func(c etcdCluster) {
		c.fill(*keyCount)
		delays := askEtcd[[]time.Duration](c, c.follower, "expire", fmt.Sprint("-keys=", dueKeys), fmt.Sprint("-duration=", duePeriod))
		add(etcdSystem, lateness{delays: delays})
	})
	var rows []string
	addRow := func(name string, runs []lateness) {
		runs = slices.DeleteFunc(runs, func(l lateness) bool { return len(l.delays) == 0 })
		if len(runs) == 0 {
			return
		}
		delay := func(p int) string {
			return medianCell(runs, func(l lateness) float64 { return milliseconds(percentile(l.delays, p)) })
		}
		count := median(runs, func(l lateness) int { return len(l.delays) })
		rows = append(rows, cells(name, humanize.Comma(int64(count)), delay(0), delay(50), delay(100)))
	}
	for _, of := range systems {
		addRow(string(of), runs[of])
	}
	addRow(fmt.Sprintf("Tenure, one key in %d ms", (duePeriod/sparseKeys).Milliseconds()), sparse)
	printTable(" | Events that came | Their least delay, ms | p50 | Greatest", rows)
}

// lateness lets so many keys fall due over duePeriod, which begins after the lead time.
func (d deployment) lateness(due int, lead time.Duration) (l lateness) {
	d.do(d.leader, "CONFIG", "SET", "notify-keyspace-events", "Ex")
	subscriber := d.dial(d.follower)
	defer subscriber.Close()
	_, err := subscriber.Do("SUBSCRIBE", "__keyevent@0__:expired")
	must(d.b, err)
	first := time.Now().Add(lead)
	deadline := func(i int) time.Time {
		return first.Add(duePeriod * time.Duration(i) / time.Duration(due)).Truncate(time.Millisecond)
	}
	d.load(due, func(i int) []string { return expiring(strconv.Itoa(i), deadline(i)) })

	heard := make([]bool, due)
	for len(l.delays) < due {
		subscriber.Timeout = time.Until(first.Add(listening))
		event, err := subscriber.Receive()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		must(d.b, err)
		i, err := strconv.Atoi(event.Items[2].Text)
		if err != nil || heard[i] {
			d.b.Fatalf("an unexpected event for the key %q", event.Items[2].Text)
		}
		heard[i] = true
		l.delays = append(l.delays, time.Since(deadline(i)))
	}
	for i := range heard {
		if !heard[i] {
			l.missing = append(l.missing, time.Since(deadline(i)))
		}
	}
	return l
}
