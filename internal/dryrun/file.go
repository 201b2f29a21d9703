package dryrun

import (
	"bufio"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/rdbload"
)

// unnamedType stands for every unsupported type in a file. The reason for skipping each key names its own.
const unnamedType = "arrays and modules' types"

// OfFile reports what an import of an RDB file would do. It fails if the file is cut, damaged or foreign.
func OfFile(ctx context.Context, plan *importer.Plan, file io.Reader, observer Observer) (*Report, error) {
	c, err := examineCluster(ctx, plan)
	if err != nil {
		return nil, err
	}
	options := plan.FileOptions()
	options.MeasureOnly = true
	sink := &fileMeasurer{plan, newTally(plan, observer)}
	info, err := rdbload.Load(bufio.NewReader(file), options, sink)
	if err != nil {
		return nil, err
	}
	r := sink.tally.finish()
	c.checkMemory(r)
	c.checkWritable(r)
	for _, i := range c.tightShards(r) {
		r.warn("%s already holds %s. The file fits only if it replaces enough of that", r.Shares[i].Holder(), inBytes(c.shards[i].used))
	}
	used := map[int]bool{}
	for group := range r.Sizes {
		used[group.DB] = true
	}
	if err := plan.CheckPoliciesFor(importer.FileSummary{Info: info, Databases: slices.Sorted(maps.Keys(used))}); err != nil {
		r.fail("%v", err)
	}
	r.Warnings = append(r.Warnings, plan.Warnings...)
	return r, nil
}

// A fileMeasurer is the rdbload.Sink of OfFile.
type fileMeasurer struct {
	plan  *importer.Plan
	tally *tally
}

func (*fileMeasurer) Begin(*rdbload.Key) error      { return nil }
func (*fileMeasurer) Command(rdbload.Command) error { return nil }

func (m *fileMeasurer) Library(l rdbload.Library) error {
	m.tally.report.Libraries++
	if l.Refusal != nil {
		m.tally.report.fail("the library %s would not be copied: %v", l.Name, l.Refusal)
	}
	return nil
}

func (m *fileMeasurer) End(k *rdbload.Key) error {
	switch {
	case k.Expired:
	case k.Refusal != nil && k.Kind == 0:
		m.tally.skip(k.DB, k.Name, k.Refusal.Error(), unnamedType)
	case k.Refusal != nil:
		m.tally.skip(k.DB, k.Name, k.Refusal.Error(), "")
	case m.plan.IsFeed(k.DB, k.Name):
		m.tally.skip(k.DB, k.Name, feedCollision, "")
	case k.Kind == rdb.KindString:
		m.tally.add(k.DB, measuredKey{name: k.Name, kind: k.Kind.String(), bytes: k.Bytes}, k.Omitted)
	default: // a stream's entry is taken to have one field, as rdbload does not count them
		m.tally.add(k.DB, measuredKey{name: k.Name, kind: k.Kind.String(), elements: k.Elements, bytes: k.Bytes, words: 2 * k.Elements}, k.Omitted)
	}
	return nil
}
