package command_test

import (
	"strconv"
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// hashOf returns a machine whose hash "h" has the fields 0 to n-1.
func hashOf(n int) *fsmtest.Driver {
	d := fsmtest.New(1000)
	for i := range n {
		d.Do("HSET", "h", strconv.Itoa(i), "v")
	}
	return d
}

func TestRandomPicksLimitRepeats(t *testing.T) {
	d := hashOf(1)
	d.Do("SADD", "s", "a")
	d.Limits.Args = 50
	for _, c := range []struct{ command, key, elements string }{{"HRANDFIELD", "h", "fields"}, {"SRANDMEMBER", "s", "members"}} {
		if got := d.Do(c.command, c.key, "-50"); len(got.Items) != 50 {
			t.Errorf("%s at the limit: got %v", c.command, got)
		}
		want := "ERR value is out of range, a negative count may ask for at most 50 " + c.elements
		for _, count := range []string{"-51", "-9223372036854775807"} {
			if got := d.Do(c.command, c.key, count); !got.IsError() || got.Text != want {
				t.Errorf("%s %s: got %v, want %q", c.command, count, got, want)
			}
		}
	}
}

func TestHRandFieldIsFair(t *testing.T) {
	const fields, draws = 5, 5000
	for count, picks := range map[string]int{"": 1, "1": 1, "3": 3, "-3": 3} {
		d, seen := hashOf(fields), map[string]int{}
		for range draws {
			if count == "" {
				seen[d.Do("HRANDFIELD", "h").Text]++
				continue
			}
			for _, pick := range d.Do("HRANDFIELD", "h", count).Items {
				seen[pick.Text]++
			}
		}
		for i := range fields {
			if got, want := seen[strconv.Itoa(i)], draws*picks/fields; got < want*9/10 || got > want*11/10 {
				t.Errorf("count %q: field %d came %d times, want about %d", count, i, got, want)
			}
		}
	}
}

func TestHScanReturnsLastingFieldsOnce(t *testing.T) {
	const fields, lasting, count = 1000, 600, 7
	d, seen := hashOf(fields), map[string]int{}
	for cursor, step := "0", 0; step == 0 || cursor != "0"; step++ {
		page := d.Do("HSCAN", "h", cursor, "COUNT", strconv.Itoa(count), "NOVALUES")
		if page.Kind != reply.KindArray || len(page.Items[1].Items) > count {
			t.Fatalf("from cursor %s: got %v, want at most %d fields", cursor, page, count)
		}
		for _, field := range page.Items[1].Items {
			seen[field.Text]++
		}
		cursor = page.Items[0].Text
		d.Do("HDEL", "h", strconv.Itoa(lasting+step))
		d.Do("HSET", "h", "new"+strconv.Itoa(step), "v")
	}
	for i := range lasting {
		if times := seen[strconv.Itoa(i)]; times != 1 {
			t.Errorf("field %d came %d times", i, times)
		}
	}
}
