package command

import (
	"fmt"
	"math"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/geo"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
)

const (
	errGeoMember         replyError = "ERR could not decode requested zset member"
	errGeoRadius         replyError = "ERR need numeric radius"
	errGeoWidth          replyError = "ERR need numeric width"
	errGeoHeight         replyError = "ERR need numeric height"
	errGeoNegativeRadius replyError = "ERR radius cannot be negative"
	errGeoNegativeSide   replyError = "ERR height or width cannot be negative"
	errGeoCount          replyError = "ERR COUNT must be > 0"
	errGeoAny            replyError = "ERR the ANY argument requires COUNT argument"
)

// A geoQuery is what GEOSEARCH or one of its kin asks for.
type geoQuery struct {
	source keyspace.SortedSet
	// open is set if options give the center and the shape, as in GEOSEARCH.
	open                      bool
	centerOption, shapeOption string // their names, once they have been read

	area geo.Area
	unit float64 // meters

	order    int // 1 for the nearest first, -1 for the farthest, or 0
	count    int // 0 for no limit
	anyMatch bool

	withCoord, withDist, withHash bool

	stores, storesDistances bool
	destination             string
}

// centerOnPoint reads "longitude latitude".
func (q *geoQuery) centerOnPoint(args Args) (err error) {
	q.area.Center, err = parsePoint(args)
	return err
}

// centerOnMember accepts any member if there is no key, in which nothing will be found.
func (q *geoQuery) centerOnMember(member string) error {
	center, ok := pointOfMember(q.source, member)
	if !ok && q.source.Len() > 0 {
		return errGeoMember
	}
	q.area.Center = center
	return nil
}

// setCircle reads "radius unit".
func (q *geoQuery) setCircle(args Args) (err error) {
	radius, ok := number.ParseDouble(args[0])
	switch {
	case !ok:
		return errGeoRadius
	case radius < 0:
		return errGeoNegativeRadius
	}
	q.unit, err = parseUnit(args[1])
	q.area.Shape = geo.Circle(radius, q.unit)
	return err
}

// setBox reads "width height unit".
func (q *geoQuery) setBox(args Args) (err error) {
	width, isWidth := number.ParseDouble(args[0])
	height, isHeight := number.ParseDouble(args[1])
	switch {
	case !isWidth:
		return errGeoWidth
	case !isHeight:
		return errGeoHeight
	case width < 0 || height < 0:
		return errGeoNegativeSide
	}
	q.unit, err = parseUnit(args[2])
	q.area.Shape = geo.Box(width, height, q.unit)
	return err
}

func (q *geoQuery) setCount(text string) error {
	count, err := ParseInt(text)
	if err == nil && count <= 0 {
		return errGeoCount
	}
	q.count = int(min(count, math.MaxInt))
	return err
}

// parseOptions reads the options of a command, and checks them together.
func (q *geoQuery) parseOptions(spec *Spec, args Args) error {
	for len(args) > 0 {
		used, err := q.parseOption(spec, Keyword(args[0]), args[1:])
		if err != nil {
			return err
		}
		args = args[1+used:]
	}
	name := strings.ToUpper(spec.Name)
	switch {
	case q.stores && (q.withCoord || q.withDist || q.withHash):
		if !q.open {
			name = "STORE option in GEORADIUS"
		}
		return fmt.Errorf("ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options", name)
	case q.open && q.centerOption == "":
		return fmt.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", name)
	case q.open && q.shapeOption == "":
		return fmt.Errorf("ERR exactly one of BYRADIUS and BYBOX can be specified for %s", name)
	case q.anyMatch && q.count == 0:
		return errGeoAny
	}
	return nil
}

// parseOption reads one option, and returns how many of the values belong to it.
func (q *geoQuery) parseOption(spec *Spec, word string, values Args) (used int, err error) {
	switch {
	case word == "WITHCOORD":
		q.withCoord = true
	case word == "WITHDIST":
		q.withDist = true
	case word == "WITHHASH":
		q.withHash = true
	case word == "ANY":
		q.anyMatch = true
	case word == "ASC":
		q.order = 1
	case word == "DESC":
		q.order = -1
	case word == "COUNT" && len(values) >= 1:
		return 1, q.setCount(values[0])
	case word == "STOREDIST" && q.open && q.stores:
		q.storesDistances = true
	case q.open:
		return q.parseAreaOption(word, values)
	case (word == "STORE" || word == "STOREDIST") && len(values) >= 1 && spec.Is(Write):
		q.stores, q.storesDistances, q.destination = true, word == "STOREDIST", values[0]
		return 1, nil
	default:
		return 0, ErrSyntax
	}
	return 0, nil
}

// parseAreaOption is parseOption for the center and the shape. Each may be given again, but only in the same way.
func (q *geoQuery) parseAreaOption(word string, values Args) (used int, err error) {
	switch {
	case word == "FROMMEMBER" && len(values) >= 1 && q.centerOption != "FROMLONLAT":
		q.centerOption = word
		return 1, q.centerOnMember(values[0])
	case word == "FROMLONLAT" && len(values) >= 2 && q.centerOption != "FROMMEMBER":
		q.centerOption = word
		return 2, q.centerOnPoint(values)
	case word == "BYRADIUS" && len(values) >= 2 && q.shapeOption != "BYBOX":
		q.shapeOption = word
		return 2, q.setCircle(values)
	case word == "BYBOX" && len(values) >= 3 && q.shapeOption != "BYRADIUS":
		q.shapeOption = word
		return 3, q.setBox(values)
	}
	return 0, ErrSyntax
}
