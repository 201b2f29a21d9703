package geo

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// within returns a number from -limit to limit.
func within(rng *rand.Rand, limit float64) float64 {
	return mul(float64(rng.Int64N(1<<53)-1<<52), math.Ldexp(limit, -52))
}

// nearby returns a point up to so many degrees from another in each coordinate.
func nearby(rng *rand.Rand, p Point, degrees float64) Point {
	lon := p.Lon + within(rng, degrees)
	if math.Abs(lon) > maxLon {
		lon -= math.Copysign(2*maxLon, lon)
	}
	return Point{lon, min(max(p.Lat+within(rng, degrees), -maxLat), maxLat)}
}

// randomSearch returns an area of any size from centimeters to the whole Earth, and a point in it or near it.
func randomSearch(rng *rand.Rand, maxLatitude float64) (Area, Point) {
	const metersPerDegree = 111_000
	center, degrees := Point{within(rng, maxLon), within(rng, maxLatitude)}, math.Ldexp(maxLon, -rng.IntN(28))
	size := func() float64 { return math.Abs(within(rng, degrees+degrees)) }
	shape := Circle(size(), metersPerDegree)
	if rng.IntN(2) == 0 {
		shape = Box(size(), size(), metersPerDegree)
	}
	return Area{center, shape}, nearby(rng, center, degrees)
}

// oddScores are those that ZADD can give, but GEOADD cannot.
var oddScores = []float64{-1, -0.5, 1.5, 1 << 53, 1e18, 1 << 63, 1e19, 1 << 64, -1 << 63, -1e30, math.Inf(1), math.Inf(-1)}

// Old logs must replay to the same scores, so never change this digest.
func TestResultsAreTheSameOnEveryProcessor(t *testing.T) {
	const want = "e96776ee42650a602b3a088c75e6e6d272e898463d52956871b6fe0b6d076123"
	rng, digest := rand.New(rand.NewPCG(7, 7)), sha256.New()
	for range 20_000 {
		area, p := randomSearch(rng, maxLat)
		stored := PointOf(p.Score())
		meters, inside := area.Contains(stored)
		fmt.Fprintf(digest, "%x %x %s %x %x %t %x\n", p.Score(), stored, stored.Geohash(), Distance(area.Center, p), meters, inside, area.Ranges())
	}
	for _, score := range oddScores {
		fmt.Fprintf(digest, "%x\n", PointOf(score))
	}
	if got := fmt.Sprintf("%x", digest.Sum(nil)); got != want {
		t.Errorf("the digest is %s, want %s", got, want)
	}
}

func TestAScoreKeepsItsPointToHalfAMeter(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		p := nearby(rng, Point{within(rng, maxLon), within(rng, maxLat)}, 10)
		stored := PointOf(p.Score())
		if Distance(p, stored) > 0.5 || stored.Score() != p.Score() {
			t.Fatalf("%v comes back as %v", p, stored)
		}
	}
}

func TestAnyScoreIsAValidPoint(t *testing.T) {
	for _, score := range oddScores {
		if !PointOf(score).IsValid() {
			t.Errorf("%v gives %v", score, PointOf(score))
		}
	}
}

func TestAntipodesAreHalfACircleApart(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		p := Point{math.Abs(within(rng, maxLon)), within(rng, maxLat)}
		if meters := Distance(p, Point{p.Lon - maxLon, -p.Lat}); !(math.Abs(meters-math.Pi*earthRadius) < 1) {
			t.Fatalf("%v is %v meters from its antipode", p, meters)
		}
	}
}

func TestRangesHoldEachPointOfAnAreaOnce(t *testing.T) {
	rng, found := rand.New(rand.NewPCG(1, 1)), 0
	for range 30_000 {
		area, p := randomSearch(rng, 60)
		score := p.Score()
		if _, inside := area.Contains(PointOf(score)); !inside || p.Lat == maxLat || area.Shape.reach > 2e6 && area.level() > 1 {
			continue
		}
		found++
		holding := slices.DeleteFunc(area.Ranges(), func(r Range) bool { return score < r.From || score >= r.To })
		if len(holding) != 1 {
			t.Fatalf("%+v has %d ranges for %v", area, len(holding), p)
		}
	}
	if found < 5000 {
		t.Errorf("only %d points were in their areas", found)
	}
}

func BenchmarkDistance(b *testing.B) {
	for b.Loop() {
		Distance(Point{13.4, 52.5}, Point{-74, 40.7})
	}
}
