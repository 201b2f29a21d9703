package reshard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// A Move takes slots from one shard to another.
type Move struct {
	From, To string
	Slots    slots.Set
	// UnderWay is set if the move had begun before the plan was made.
	UnderWay bool
}

func (m Move) String() string {
	count := fmt.Sprint(m.Slots.Len(), " slots")
	if m.Slots.Len() == 1 {
		count = "1 slot"
	}
	return fmt.Sprintf("%s (%s) from %s to %s", count, Abridge(m.Slots), m.From, m.To)
}

// Abridge writes a set of slots so that it fits in a line, however many ranges it has.
func Abridge(set slots.Set) string {
	const shown = 4
	ranges := set.Ranges()
	if len(ranges) <= shown+1 {
		return set.String()
	}
	return fmt.Sprintf("%s and %d more ranges", slots.SetOf(ranges[:shown]...), len(ranges)-shown)
}

// Find returns the named shard.
func Find(report sharding.Report, name string) (sharding.ShardReport, error) {
	var names []string
	for _, s := range report.Shards {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return sharding.ShardReport{}, fmt.Errorf("no shard is named %s. The shards are %s", name, strings.Join(names, ", "))
}

// PlanMove gives some slots to a shard, with one move from each shard that has any of them.
func PlanMove(report sharding.Report, wanted slots.Set, to string) ([]Move, error) {
	if _, err := Find(report, to); err != nil {
		return nil, err
	}
	shares, underWay, err := project(report)
	if err != nil {
		return nil, err
	}
	moves := slices.DeleteFunc(underWay, func(m Move) bool { return m.Slots.Intersection(wanted).IsEmpty() })
	for _, s := range shares {
		part := s.slots.Intersection(wanted)
		if s.name != to && !part.IsEmpty() {
			moves = append(moves, Move{From: s.name, To: to, Slots: part})
		}
	}
	return moves, nil
}

// PlanRebalance gives all shards the same number of slots, to within one. It moves as few slots as possible.
func PlanRebalance(report sharding.Report) ([]Move, error) {
	shares, underWay, err := project(report)
	if err != nil {
		return nil, err
	}
	// The slots that are left over by the division stay with the shards that have the most.
	fullest := slices.SortedStableFunc(slices.Values(shares), func(a, b *share) int { return cmp.Compare(b.quota, a.quota) })
	for i, s := range fullest {
		s.quota = slots.Count / len(shares)
		if i < slots.Count%len(shares) {
			s.quota++
		}
	}
	return append(underWay, meetQuotas(shares)...), nil
}

// PlanDrain gives the slots of a shard to the others, so that those end up as even as they can without
// exchanging slots among themselves.
func PlanDrain(report sharding.Report, name string) ([]Move, error) {
	if _, err := Find(report, name); err != nil {
		return nil, err
	}
	if name == report.Shards[0].Name {
		return nil, fmt.Errorf("%s is the first shard, which keeps the users, the policies and the list of shards, so it cannot be removed. "+
			"It can give up its slots by tenure shard move", name)
	}
	shares, underWay, err := project(report)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(shares, func(s *share) bool { return s.name == name })
	others := slices.Concat(shares[:at], shares[at+1:])
	for leaving := shares[at]; leaving.quota > 0; leaving.quota-- {
		slices.MinFunc(others, func(a, b *share) int { return cmp.Compare(a.quota, b.quota) }).quota++
	}
	moves := slices.DeleteFunc(underWay, func(m Move) bool { return m.From != name && m.To != name })
	return append(moves, meetQuotas(shares)...), nil
}

// A share is the slots that a shard has, and how many it is to have.
type share struct {
	name  string
	slots slots.Set
	quota int
}

func (s *share) surplus() int { return s.slots.Len() - s.quota }

// project returns the moves that are under way, and the shares as they will be after those. Each quota is
// the size of its share.
func project(report sharding.Report) (shares []*share, underWay []Move, _ error) {
	var moving, all slots.Set
	arriving := map[string]slots.Set{}
	for _, s := range report.Shards {
		if s.Move != nil {
			underWay = append(underWay, Move{From: s.Name, To: s.Move.To, Slots: s.Move.Slots, UnderWay: true})
			moving, arriving[s.Move.To] = moving.Union(s.Move.Slots), arriving[s.Move.To].Union(s.Move.Slots)
		}
	}
	total := 0
	for _, s := range report.Shards {
		owned := s.Slots.Without(moving).Union(arriving[s.Name])
		shares = append(shares, &share{s.Name, owned, owned.Len()})
		all, total = all.Union(owned), total+owned.Len()
	}
	if all != slots.All() || total != slots.Count {
		return nil, nil, errUnsettled
	}
	return shares, underWay, nil
}

// meetQuotas returns the moves that bring each share to its quota. The last shard chooses first, and high
// slots are given first, so that a first division is in the order of the shards, as redis-cli makes it.
func meetQuotas(shares []*share) (moves []Move) {
	for _, to := range slices.Backward(shares) {
		for _, from := range slices.Backward(shares) {
			count := min(from.surplus(), -to.surplus())
			if count > 0 {
				part := choose(from.slots, to.slots, count)
				from.slots, to.slots = from.slots.Without(part), to.slots.Union(part)
				moves = append(moves, Move{From: from.name, To: to.name, Slots: part})
			}
		}
	}
	slices.Reverse(moves)
	return moves
}

// choose picks so many slots to pass from one set to another. It takes them from the ends of ranges, so that
// the two sets are left with few ranges.
func choose(from, to slots.Set, count int) (chosen slots.Set) {
	for chosen.Len() < count {
		wanted := slots.Slot(count - chosen.Len())
		best, bestSaving := slots.Range{}, -1
		for _, whole := range from.Without(chosen).Ranges() {
			span := min(wanted-1, whole.Last-whole.First)
			for _, end := range []slots.Range{{First: whole.First, Last: whole.First + span}, {First: whole.Last - span, Last: whole.Last}} {
				saving := rangesSaved(end, whole, &to)
				if saving >= bestSaving {
					best, bestSaving = end, saving
				}
			}
		}
		chosen.Add(best)
		to.Add(best)
	}
	return chosen
}

// rangesSaved counts the ranges that disappear when part of a range is given to another set: the range
// itself, if the part is all of it, and those of the other set that the part touches.
func rangesSaved(part, whole slots.Range, to *slots.Set) (saved int) {
	if part == whole {
		saved++
	}
	if part.First > 0 && to.Has(part.First-1) {
		saved++
	}
	if part.Last < slots.Count-1 && to.Has(part.Last+1) {
		saved++
	}
	return saved
}
