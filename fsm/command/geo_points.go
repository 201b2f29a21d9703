package command

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/geo"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errGeoUnit replyError = "ERR unsupported unit provided. please use M, KM, FT, MI"

var metersPerUnit = map[string]float64{"M": 1, "KM": 1000, "FT": 0.3048, "MI": 1609.34}

func parseUnit(name string) (meters float64, err error) {
	meters, ok := metersPerUnit[Keyword(name)]
	if !ok {
		return 0, errGeoUnit
	}
	return meters, nil
}

// parsePoint reads "longitude latitude".
func parsePoint(args Args) (geo.Point, error) {
	lon, isLon := number.ParseDouble(args[0])
	lat, isLat := number.ParseDouble(args[1])
	p := geo.Point{Lon: lon, Lat: lat}
	switch {
	case !isLon || !isLat:
		return p, errNotFloat
	case !p.IsValid():
		return p, fmt.Errorf("ERR invalid longitude,latitude pair %s,%s", sixPlaces(lon), sixPlaces(lat))
	}
	return p, nil
}

// sixPlaces writes a number as C's %f does.
func sixPlaces(f float64) string {
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'f', 6, 64), "+"))
}

func pointReply(p geo.Point) reply.Value { return reply.Array(scoreReply(p.Lon), scoreReply(p.Lat)) }

// distanceReply writes a distance to four places. Like Redis, it scales the number before it rounds.
func distanceReply(distance float64) reply.Value {
	const scale = 10_000
	scaled := int64(math.RoundToEven(distance * scale))
	return reply.Bulk(strconv.FormatInt(scaled/scale, 10) + "." + strconv.FormatInt(scale+scaled%scale, 10)[1:])
}

func geoadd(tx *Tx, args Args) reply.Value {
	var o zaddOptions
	triples := args[1:]
	for len(triples) > 0 && slices.Contains([]string{"NX", "XX", "CH"}, Keyword(triples[0])) {
		o.set(Keyword(triples[0]))
		triples = triples[1:]
	}
	if len(triples) == 0 || len(triples)%3 != 0 || o.nx && o.xx {
		return reply.Err(ErrSyntax)
	}
	members := make([]keyspace.Scored, 0, len(triples)/3)
	for triple := range slices.Chunk(triples, 3) {
		p, err := parsePoint(triple)
		if err != nil {
			return reply.Err(err)
		}
		members = append(members, keyspace.Scored{Member: triple[2], Score: p.Score()})
	}
	z, err := tx.SortedSet(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	return o.putAll(tx, z, args.Key(), members)
}

// pointOfMember returns where a member is, and whether it exists.
func pointOfMember(z keyspace.SortedSet, member string) (geo.Point, bool) {
	score, ok := z.Score(member)
	return geo.PointOf(score), ok
}

func geopos(tx *Tx, z keyspace.SortedSet, args Args) reply.Value {
	return eachElement(args[1:], func(member string) reply.Value {
		p, ok := pointOfMember(z, member)
		if !ok {
			return reply.NullArray()
		}
		tx.Spend(pointReplyWork)
		return pointReply(p)
	})
}

func geohash(_ *Tx, z keyspace.SortedSet, args Args) reply.Value {
	return eachElement(args[1:], func(member string) reply.Value {
		p, ok := pointOfMember(z, member)
		return reply.BulkOrNull(p.Geohash(), ok)
	})
}

func geodist(tx *Tx, args Args) reply.Value {
	unitName := "M"
	switch {
	case len(args) > 4:
		return reply.Err(ErrSyntax)
	case len(args) == 4:
		unitName = args[3]
	}
	unit, err := parseUnit(unitName)
	if err != nil {
		return reply.Err(err)
	}
	z, err := tx.SortedSet(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	from, hasFrom := pointOfMember(z, args[1])
	to, hasTo := pointOfMember(z, args[2])
	if !hasFrom || !hasTo {
		return reply.Null()
	}
	return distanceReply(geo.Distance(from, to) / unit)
}
