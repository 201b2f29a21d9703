package geo

import (
	"math"
	"slices"
)

// A Shape is a circle or a box.
type Shape struct {
	isBox bool
	// These are the meters from the center to the eastern and the northern edge, and to the farthest point.
	east, north, reach float64
}

// Circle returns a circle. Its radius is in a unit of so many meters, is not negative, and may be infinite.
func Circle(radius, unit float64) Shape {
	meters := mul(radius, unit)
	return Shape{east: meters, north: meters, reach: meters}
}

// Box is like Circle. The width is measured at the latitude of each point that is tested.
func Box(width, height, unit float64) Shape {
	east, north := half(width), half(height)
	reach := math.Sqrt(mul(east, east) + mul(north, north))
	return Shape{isBox: true, east: mul(east, unit), north: mul(north, unit), reach: mul(reach, unit)}
}

// An Area is a shape around a valid point.
type Area struct {
	Center Point
	Shape  Shape
}

// Contains reports whether a point is in the area, and if so how many meters from the center.
func (a Area) Contains(p Point) (meters float64, ok bool) {
	s := a.Shape
	if s.isBox && (meridianDistance(p, a.Center) > s.north || Distance(p, Point{a.Center.Lon, p.Lat}) > s.east) {
		return 0, false
	}
	meters = Distance(a.Center, p)
	return meters, s.isBox || meters <= s.reach
}

// A Range is the scores from From up to, but not including, To.
type Range struct{ From, To float64 }

// searchOrder is the order of Redis's results, unless they are sorted.
var searchOrder = [...]direction{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}

// Ranges returns the scores to search for the points in the area: those of the cell of the center, and of up
// to eight cells around it. They do not overlap. They are the ones that Redis searches, so they too may
// miss points of an area that comes close to a pole.
func (a Area) Ranges() []Range {
	middle := cellOf(a.Center, a.level())
	from, to := Point{-maxLon, -maxLat}, Point{maxLon, maxLat}
	if middle.level > 1 {
		from, to = a.bounds()
		if !neighborsCover(middle, from, to) {
			middle = cellOf(a.Center, middle.level-1)
		}
	}
	ranges := make([]Range, 0, len(searchOrder))
	low, high := middle.corners()
	for _, d := range searchOrder {
		needless := d.east < 0 && low.Lon < from.Lon || d.east > 0 && high.Lon > to.Lon ||
			d.north < 0 && low.Lat < from.Lat || d.north > 0 && high.Lat > to.Lat
		scores := middle.neighbor(d).scores()
		if (!needless || middle.level == 1) && !slices.Contains(ranges, scores) {
			ranges = append(ranges, scores)
		}
	}
	return ranges
}

// level estimates the finest level at which nine cells cover the area. Cells are narrower towards the poles.
func (a Area) level() int {
	const halfEquator = 20037726.37 // meters on the Web Mercator map
	level := -1
	for reach := a.Shape.reach; reach < halfEquator && level < finestLevel+2; reach += reach {
		level++
	}
	for _, latitude := range [...]float64{66, 80} {
		if math.Abs(a.Center.Lat) > latitude {
			level--
		}
	}
	return min(max(level, 1), finestLevel)
}

// bounds returns the south-western and the north-eastern corner of a frame around the area, whose level must
// be above 1. The area is then small enough for cos.
func (a Area) bounds() (from, to Point) {
	height := a.Shape.north / earthRadius / oneDegree
	poleward := math.Abs(a.Center.Lat) + height
	width := a.Shape.east / earthRadius / cos(radians(poleward)) / oneDegree
	return Point{a.Center.Lon - width, a.Center.Lat - height}, Point{a.Center.Lon + width, a.Center.Lat + height}
}

// neighborsCover reports whether the cells around one reach to the edges of a frame.
func neighborsCover(c cell, from, to Point) bool {
	low, _ := c.neighbor(direction{-1, -1}).corners()
	_, high := c.neighbor(direction{1, 1}).corners()
	return low.Lon <= from.Lon && low.Lat <= from.Lat && high.Lon >= to.Lon && high.Lat >= to.Lat
}
