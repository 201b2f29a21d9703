package conformance

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// sameNewID judges XADD. IDs that came from the two clocks must agree to within the window.
// As they may still differ, the stream is then deleted.
func sameNewID(o outcome) error {
	ms := func(id reply.Value) reply.Value {
		n, _ := strconv.ParseInt(strings.TrimSuffix(id.Text, "-0"), 10, 64)
		return reply.Int(n)
	}
	const year2020 = 1_577_836_800_000
	if !slices.Contains(o.args, "*") || ms(o.want).Int < year2020 {
		return identical(o)
	}
	if !near(ms(o.got), ms(o.want), o.window.Milliseconds()) {
		return errDiffers
	}
	o.tenure.do("DEL", o.args[1])
	o.redis.do("DEL", o.args[1])
	return nil
}

// sameStreamReport judges XINFO and XPENDING. Their times were taken at earlier calls, whose
// windows are no longer known, so they need only agree to within safeDistance. The
// transcripts pin them exactly.
func sameStreamReport(o outcome) error {
	got, want := withoutStorage(o.got), withoutStorage(o.want)
	if o.scripted {
		got, want = withSortedMaps(got), withSortedMaps(want)
	}
	rows := want.Items
	if o.args[0] == "XPENDING" && len(o.args) > 3 && len(got.Items) == len(rows) {
		for i, row := range rows {
			alignTime(got.Items[i], row, 2)
		}
	} else {
		alignTimes(got, want)
	}
	o.got, o.want = got, want
	return identical(o)
}

// sameStreamsRead judges XREAD and XREADGROUP.
func sameStreamsRead(o outcome) error {
	if o.scripted {
		o.got, o.want = withSortedMaps(o.got), withSortedMaps(o.want)
	}
	alignClaims(o.got, o.want)
	return identical(o)
}

// alignClaims finds the entries that have the form of CLAIM, and makes their idle times equal if they are close.
func alignClaims(got, want reply.Value) {
	if len(want.Items) == 4 && want.Items[2].Kind == reply.KindInt {
		alignTime(got, want, 2)
		return
	}
	for i := range min(len(got.Items), len(want.Items)) {
		alignClaims(got.Items[i], want.Items[i])
	}
}

func withSortedMaps(v reply.Value) reply.Value {
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		v.Items[i] = withSortedMaps(item)
	}
	if v.Kind == reply.KindMap {
		return sorted(v, 2)
	}
	return v
}

// withoutStorage drops the fields of XINFO STREAM that describe Redis's storage.
func withoutStorage(v reply.Value) reply.Value {
	dropped := []string{"radix-tree-keys", "radix-tree-nodes"}
	var items []reply.Value
	for i := 0; i < len(v.Items); i++ {
		if slices.Contains(dropped, v.Items[i].Text) {
			i++
		} else {
			items = append(items, withoutStorage(v.Items[i]))
		}
	}
	v.Items = items
	return v
}

// alignTimes finds the times in two reports, and makes those that are close equal.
func alignTimes(got, want reply.Value) {
	for i := 0; i < len(want.Items) && len(got.Items) == len(want.Items); i++ {
		switch name := want.Items[i].Text; {
		case i+1 == len(want.Items):
		case name == "seen-time" || name == "active-time" || name == "idle" || name == "inactive":
			alignTime(got, want, i+1)
		case name == "pending" && len(got.Items[i+1].Items) == len(want.Items[i+1].Items):
			for j, row := range want.Items[i+1].Items {
				alignTime(got.Items[i+1].Items[j], row, len(row.Items)-2)
			}
		}
		alignTimes(got.Items[i], want.Items[i])
	}
}

func alignTime(got, want reply.Value, i int) {
	if len(got.Items) != len(want.Items) {
		return
	}
	a, b := &got.Items[i].Int, want.Items[i].Int
	if min(*a, b) >= 0 && max(*a-b, b-*a) < safeDistance.Milliseconds() {
		*a = b
	}
}
