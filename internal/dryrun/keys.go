package dryrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/importer"
)

const feedCollision = "the target has an expiry feed of that name"

// A readKey is a key of a running server that has been measured.
type readKey struct {
	importer.Key
	measuredKey
	overLimit error
}

// measureDatabase adds the source's keys in one database to the tally.
func (run *serverRun) measureDatabase(ctx context.Context, db int) error {
	source, err := run.plan.Source.Open(ctx, db)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := run.target.Open(ctx, db)
	if err != nil {
		return err
	}
	defer target.Close()
	mayCollide := !run.Follow && slices.Contains(run.target.Databases(), db)
	return source.Scan(ctx, func(ctx context.Context, names []string) error {
		keys, err := run.measure(ctx, source, names)
		if err != nil {
			return err
		}
		protected := map[string]bool{}
		if mayCollide {
			protected, err = protectedAmong(ctx, target, keys)
		}
		for _, k := range keys {
			run.record(db, k, protected[k.name])
		}
		return err
	})
}

func protectedAmong(ctx context.Context, target *importer.Database, keys []readKey) (map[string]bool, error) {
	var names []string
	for _, k := range keys {
		if k.overLimit == nil {
			names = append(names, k.name)
		}
	}
	found, err := target.Classify(ctx, names)
	protected := map[string]bool{}
	for _, k := range found {
		protected[k.Name()] = k.IsProtected()
	}
	return protected, err
}

func (run *serverRun) record(db int, k readKey, protected bool) {
	skip := func(reason string) { run.tally.skip(db, k.name, reason, "") }
	switch {
	case k.State() == importer.Absent:
	case db >= command.Databases:
		skip(fmt.Sprintf("Tenure has only databases 0 to %d", command.Databases-1))
	case k.IsUnsupported():
		run.tally.skip(db, k.name, k.Reason(), k.Type())
	case k.State() == importer.Unreadable:
		skip(k.Reason())
	case k.overLimit != nil:
		skip(k.overLimit.Error())
	case run.plan.IsFeed(db, k.name):
		skip(feedCollision)
	case protected:
		skip("the target has a lease or a ONCE record of that name")
	case run.Follow: // the snapshot has all that ordinary commands omit
		run.tally.add(db, k.measuredKey, "")
	default:
		run.tally.add(db, k.measuredKey, k.Omitted())
	}
}

// measure reads the named keys. A key that changes under it is taken to be of its probed length, with elements
// like those that were read.
func (run *serverRun) measure(ctx context.Context, d *importer.Database, names []string) ([]readKey, error) {
	keys, err := d.Probe(ctx, names)
	if err != nil {
		return nil, err
	}
	read := make([]readKey, len(keys))
	for i, k := range keys {
		read[i] = readKey{k, measuredKey{name: k.Name(), kind: k.Type()}, nil}
		if k.Type() == "string" {
			read[i].bytes = int64(k.Length())
			read[i].overLimit = run.plan.CheckStringLimits(k.Name(), k.Length())
			k.Stop()
		}
	}
	err = d.Read(ctx, keys, func(places []int) error {
		for _, i := range places {
			for _, e := range keys[i].Page() {
				read[i].add(run.plan, e)
			}
		}
		return nil
	})
	for i := range read {
		k := &read[i]
		if k.State() == importer.Changed && k.elements > 0 {
			k.bytes, k.elements = k.bytes/k.elements*int64(k.Length()), int64(k.Length())
		}
	}
	return read, err
}

func (k *readKey) add(plan *importer.Plan, e importer.Element) {
	var text []string // that Tenure stores
	switch e.Part {
	case importer.Contents:
		text = []string{e.Name, e.Value}
		if k.kind == "zset" {
			text = text[:1]
		}
	case importer.Entries:
		text = e.Words
		k.words += int64(len(e.Words))
	case importer.Groups, importer.Consumers:
		text = []string{e.Name}
	case importer.Pending:
	default:
		return
	}
	k.elements++
	for _, word := range text {
		k.bytes += int64(len(word))
	}
	if e.Deadline != 0 && k.kind != "hash" {
		k.timedMembers++
	}
	if k.overLimit == nil {
		k.overLimit = plan.CheckElementLimits(k.name, text)
	}
}
