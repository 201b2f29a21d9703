package fsm_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// smallCollections has a command for element number i of collections of ten, and the most heap that
// an element may take. For a hash that is what a field adds to the resident memory of Redis.
var smallCollections = []struct {
	name    string
	most    float64
	element func(i int) string
}{
	{"hash", 113, func(i int) string { return fmt.Sprintf("HSETEX K EX 3600 FIELDS 1 field:%d %064d", i%10, i) }},
	{"set", 40, func(i int) string { return fmt.Sprintf("SADD K member:%09d", i) }},
	{"set of integers", 30, func(i int) string { return "SADD K " + strconv.Itoa(1_000_000+i) }},
	{"set with deadlines", 150, func(i int) string { return fmt.Sprintf("SADDEX K EX 3600 MEMBERS 1 member:%09d", i) }},
	{"sorted set", 64, func(i int) string { return fmt.Sprintf("ZADD K %d member:%09d", 1_700_000_000_000+i, i) }},
	{"list", 62, func(i int) string { return fmt.Sprintf("RPUSH K member:%09d", i) }},
}

// The heap of an element includes its share of the key's.
func TestElementsOfSmallCollectionsTakeLittleHeap(t *testing.T) {
	const elements = 10_000
	for _, c := range smallCollections {
		d := fsmtest.New(start)
		before := liveHeap()
		for i := range elements {
			do(d, strings.Replace(c.element(i), "K", fmt.Sprintf("key:%012d", i/10), 1))
		}
		d.Log = nil
		bytes := float64(liveHeap()-before) / elements
		t.Logf("%s: %.1f bytes", c.name, bytes)
		expect(t, fmt.Sprintf("%s: %.1f bytes are at most %.0f", c.name, bytes, c.most), bytes <= c.most, true)
		expect(t, "the keys", do(d, "DBSIZE"), strconv.Itoa(elements/10))
	}
}
