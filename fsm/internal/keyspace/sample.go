package keyspace

import (
	"iter"
	"math/rand/v2"
	"slices"
)

// A Sampler returns the live element that has a number, counted from 0, until the collection
// next changes. Which element has which number is left open, so it serves only for random picks.
type Sampler[M any] func(number int) M

// A population is the elements of a collection, some of which may be overdue.
type population[M any] struct {
	stored, live int
	at           func(rank int) M // among those stored
	isGone       func(M) bool
	all          iter.Seq[M] // that are live
}

// drawCost is about how many elements can be listed in the time that it takes to draw one.
const drawCost = 16

// sampler does not visit what is overdue to count past it. It gives each new number an element
// by drawing at random until one is live and has no number yet, which takes stored ÷ live draws
// on average. It lists the elements only if so many are asked for that this is less work.
func (p population[M]) sampler(tx *Tx, rng *rand.Rand, picks int) Sampler[M] {
	if p.live == p.stored {
		return func(number int) M {
			tx.Spend(SeekWork)
			return p.at(number)
		}
	}
	if picks > p.live/drawCost {
		listed := slices.Collect(p.all)
		return func(number int) M { return listed[number] }
	}
	numbered, taken := map[int]M{}, map[int]bool{}
	return func(number int) M {
		element, found := numbered[number]
		for !found {
			tx.Spend(SeekWork)
			rank := rng.IntN(p.stored)
			element = p.at(rank)
			found = !taken[rank] && !p.isGone(element)
			if found {
				numbered[number], taken[rank] = element, true
			}
		}
		return element
	}
}
