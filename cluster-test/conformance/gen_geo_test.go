package conformance

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

var geoGenerators = generators{
	"geoadd":  {args: geoAdd, weight: 30},
	"geopos":  {args: geoMembers, weight: 4},
	"geohash": {args: geoMembers, weight: 4},
	"geodist": {args: func(g *gen) { geoKey(g); geoMember(g); geoMember(g); g.maybe(geoUnits...) }, weight: 5},

	"geosearch":            geoSearching(func(g *gen) { geoSearch(g); geoOptions(g) }),
	"geosearchstore":       geoSearching(func(g *gen) { geoDestination(g); geoSearch(g); geoOrder(g); g.maybe("STOREDIST") }),
	"georadius":            geoSearching(geoRadius(geoPoint)),
	"georadius_ro":         geoSearching(geoRadius(geoPoint)),
	"georadiusbymember":    geoSearching(geoRadius(geoMember)),
	"georadiusbymember_ro": geoSearching(geoRadius(geoMember)),
}

var geoUnits = []string{"M", "km", "KM", "FT", "mi"}

func geoSearching(args func(*gen)) generator {
	return generator{args: args, compare: sameMatches, weight: 6}
}

// geoKey now and then names a sorted set whose scores are not points.
func geoKey(g *gen)         { g.keyAmong("geo", "geo", "geo", "geo", "z") }
func geoDestination(g *gen) { g.keyAmong("found", "found", "geo", "STORE") }
func geoMember(g *gen)      { g.oneOf("a", "b", "c", "f", "g", "n", "v", "", "STORE", "z\x00z") }
func geoMembers(g *gen)     { geoKey(g); g.repeat(0, 3, func() { geoMember(g) }) }

// geoPoint appends a point that is mostly near one of a few places, such as the date line and the edges of the map.
func geoPoint(g *gen) {
	if g.chance(4) {
		g.oneOf("180", "-180", "0", "180.0001", "-inf")
		g.oneOf("85.05112878", "-85.05112878", "0", "85.06", "1e30")
		return
	}
	places := [][2]float64{{13.4, 52.5}, {13.4, 52.5}, {13.4, 52.5}, {0, 0}, {179, -17}, {-179, -17}, {15, 78}, {-60, -84}}
	spread := math.Pow10(g.between(-5, 0))
	for _, degrees := range places[g.IntN(len(places))] {
		g.add(strconv.FormatFloat(degrees+spread*(2*g.Float64()-1), 'f', g.between(4, 12), 64))
	}
}

func geoLength(g *gen) {
	if g.chance(8) {
		g.oneOf("0", "-1", "inf", "1e300", "1e-300")
	} else {
		g.add(strconv.FormatFloat(g.Float64()*math.Pow10(g.between(0, 5)), 'f', 3, 64))
	}
}

func geoAdd(g *gen) {
	geoKey(g)
	if g.chance(30) {
		g.repeat(1, 2, func() { g.oneOf("NX", "XX", "CH") })
	}
	g.repeat(1, 4, func() { geoPoint(g); geoMember(g) })
}

func geoOrder(g *gen) {
	g.options(func() { g.oneOf("ASC", "DESC") }, func() { g.add("COUNT"); g.number(0, 6); g.maybe("ANY") })
}

func geoOptions(g *gen) {
	geoOrder(g)
	g.options(func() { g.add("WITHCOORD") }, func() { g.add("WITHDIST") }, func() { g.add("WITHHASH") })
}

func geoSearch(g *gen) {
	geoKey(g)
	if g.chance(50) {
		g.add("FROMMEMBER")
		geoMember(g)
	} else {
		g.add("FROMLONLAT")
		geoPoint(g)
	}
	if g.chance(50) {
		g.add("BYRADIUS")
	} else {
		g.add("BYBOX")
		geoLength(g)
	}
	geoLength(g)
	g.oneOf(geoUnits...)
}

func geoRadius(center func(*gen)) func(*gen) {
	return func(g *gen) {
		geoKey(g)
		center(g)
		geoLength(g)
		g.oneOf(geoUnits...)
		if g.chance(70) {
			geoOptions(g)
			return
		}
		geoOrder(g)
		g.repeat(1, 2, func() { g.oneOf("STORE", "STOREDIST"); geoDestination(g) })
	}
}

// sameMatches wants identical replies. But with COUNT, Redis leaves the order of members in one place open.
func sameMatches(o outcome) error {
	if o.got.Kind == reply.KindInt {
		return cmp.Or(identical(o), sameStoredMatches(o))
	}
	if len(o.got.Items) == len(o.want.Items) && identical(o) != nil && hasWord(o.args, "COUNT") && hasTies(o.redis, o.args[1]) {
		return nil
	}
	return identical(o)
}

func hasTies(s session, key string) bool {
	places, members := map[string]bool{}, textsIn(s.do("ZRANGE", key, "0", "-1"))
	for _, member := range members {
		places[show(s.do("GEOPOS", key, member))] = true
	}
	return len(places) < len(members)
}

// sameStoredMatches lets stored distances differ in their last digits, which in Redis depend on the C library.
// With COUNT it compares only the scores, because of ties. If the two results are not identical, both servers are given Redis's.
func sameStoredMatches(o outcome) error {
	keys, _ := command.Lookup(o.args[0]).Keys.In(o.args)
	for _, key := range keys {
		got, want := textsIn(o.tenure.do("ZRANGE", key, "0", "-1", "WITHSCORES")), textsIn(o.redis.do("ZRANGE", key, "0", "-1", "WITHSCORES"))
		if slices.Equal(got, want) || len(got) != len(want) {
			continue // the round compares the key too
		}
		restore := []string{"ZADD", key}
		for i := 0; i < len(want); i += 2 {
			if got[i] != want[i] && !hasWord(o.args, "COUNT") || !sameStoredScore(got[i+1], want[i+1], hasWord(o.args, "STOREDIST")) {
				return fmt.Errorf("%q holds %.500q, and in Redis %.500q", key, got, want)
			}
			restore = append(restore, want[i+1], want[i])
		}
		for _, s := range []session{o.tenure, o.redis} {
			s.do("DEL", key)
			s.do(restore...)
		}
	}
	return nil
}

func sameStoredScore(got, want string, isDistance bool) bool {
	a, _ := strconv.ParseFloat(got, 64)
	b, _ := strconv.ParseFloat(want, 64)
	if isDistance {
		return a == b || math.Abs(a-b) <= 1e-12*b
	}
	return math.Trunc(a) == math.Trunc(b) // the same place
}
