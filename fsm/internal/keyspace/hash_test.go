package keyspace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/internal/colliding"
)

// A hashModel is the storage of a small hash, and the fields that it should have.
type hashModel struct {
	stored fields
	want   []Field
}

func (m *hashModel) check(t *testing.T) {
	t.Helper()
	if got := slices.Collect(m.stored.all()); !slices.Equal(got, m.want) {
		t.Fatalf("%T has %v, want %v", m.stored, got, m.want)
	}
	// A large hash is the reference for all that does not depend on the order of insertion.
	large := newFields(true)
	for i, f := range m.want {
		large = large.put(f)
		if got, _ := m.stored.get(f.Name); got != f || m.stored.at(i) != f {
			t.Fatalf("%T has %v, want %v", m.stored, got, f)
		}
	}
	describe := func(h fields) string {
		first, last := h.deadlines()
		if first == Never {
			return fmt.Sprint(h.text(), last)
		}
		name, size := h.firstDue()
		return fmt.Sprint(h.text(), first, last, h.nextDeadline(3), name, size)
	}
	if len(m.want) > 0 && describe(m.stored) != describe(large) {
		t.Fatalf("%T gives %q, want %q", m.stored, describe(m.stored), describe(large))
	}
}

// Each round goes up to one bound of a packed hash, and every other round passes it.
func TestSmallHashesFollowAModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 20 {
		names, nameBytes, valueBytes, latest, past := 12, 1, 9, Deadline(9), round%2
		switch round / 2 % 5 {
		case 0:
			names = packedFields + 100*past
		case 1:
			nameBytes = packedNameBytes + past
		case 2:
			valueBytes = packedValueBytes + past
		case 3:
			latest = packedDeadline + Deadline(past)
		case 4:
			names, valueBytes = 25+150*past, packedValueBytes
		}
		m, copies := &hashModel{stored: newFields(false)}, []*hashModel{}
		for step := range 600 {
			number := rng.IntN(names)
			name := []string{strings.Repeat("n", nameBytes*number), colliding.Name(number)}[min(number/2, 1)]
			f := Field{name, strings.Repeat(string(rune('a'+step%26)), []int{0, 3, valueBytes}[rng.IntN(3)]), []Deadline{1, 2, 5, latest, Never}[rng.IntN(5)]}
			i := slices.IndexFunc(m.want, func(f Field) bool { return f.Name == name })
			switch action := rng.IntN(5); {
			case i < 0:
				m.stored, m.want = m.stored.put(f), append(m.want, f)
			case action == 0:
				m.stored.drop(name)
				m.want = slices.Delete(m.want, i, i+1)
			case action == 1:
				m.stored, m.want[i].Deadline = m.stored.setDeadline(name, f.Deadline), f.Deadline
			default:
				m.stored, m.want[i] = m.stored.put(f), f
			}
			if step%20 == 0 {
				copies = append(copies, m)
				m = &hashModel{m.stored.clone().(fields), slices.Clone(m.want)}
			}
		}
		for _, m := range append(copies, m) {
			m.check(t)
		}
		if _, packed := m.stored.(*packedHash); packed != (past == 0) {
			t.Errorf("round %d ends with a %T", round, m.stored)
		}
	}
}

func TestTextFromPackedCollectionsOutlivesWrites(t *testing.T) {
	tx := New().Write(0)
	h, _ := tx.Hash("h")
	s, _ := tx.Set("s")
	h.Set("name", "old", Never)
	h.Set("stays", "", Never)
	s.Add("old")
	s.Add("stays")
	one, _ := h.Get("name")
	fields, members := slices.Collect(h.All()), slices.Collect(s.All())
	h.Set("name", "new", Never)
	h.Delete("name")
	s.Remove("old")
	if got := fmt.Sprintln(one.Value, fields[0].Name, fields[0].Value, members); got != "old name old [old stays]\n" {
		t.Errorf("got %q", got)
	}
}
