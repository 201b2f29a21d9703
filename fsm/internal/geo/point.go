package geo

import "math"

// A Point is a place on the Earth, in degrees.
type Point struct{ Lon, Lat float64 }

const (
	maxLon = 180
	maxLat = 85.05112878 // where the Web Mercator map ends

	earthRadius = 6372797.560856 // in meters
	oneDegree   = float64(math.Pi) / 180
)

// IsValid reports whether the point is on the map. The other methods need a point that is.
func (p Point) IsValid() bool { return math.Abs(p.Lon) <= maxLon && math.Abs(p.Lat) <= maxLat }

// Score returns the number of the smallest cell that holds the point, which is about 60 cm wide.
func (p Point) Score() float64 { return float64(cellOf(p, finestLevel).number()) }

// PointOf returns the middle of the cell that a score stands for. Any score gives a valid point.
func PointOf(score float64) Point {
	from, to := cellNumbered(wholeNumber(score)).corners()
	return Point{
		Lon: min(half(from.Lon+to.Lon), maxLon),
		Lat: min(half(from.Lat+to.Lat), maxLat),
	}
}

// wholeNumber converts any score as Redis does on x86. Go leaves it to the processor what becomes of a
// number that is out of range.
func wholeNumber(score float64) uint64 {
	switch {
	case score >= 1<<64:
		return 0
	case score >= 0:
		return uint64(score)
	}
	return uint64(int64(max(score, math.MinInt64)))
}

// Geohash returns the standard name of the point, whose latitudes reach the poles. A score has bits for
// ten of its eleven characters.
func (p Point) Geohash() string {
	const alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
	number := cell{column: locate(p.Lon, maxLon, finestLevel), row: locate(p.Lat, 90, finestLevel)}.number()
	name := []byte("00000000000")
	for i := range 10 {
		name[i] = alphabet[number>>(2*finestLevel-5*(i+1))&31]
	}
	return string(name)
}

// Distance returns the meters between two points on a sphere, by the haversine formula.
func Distance(a, b Point) float64 {
	east := sin(half(radians(b.Lon) - radians(a.Lon)))
	if east == 0 {
		return meridianDistance(a, b)
	}
	north := sin(half(radians(b.Lat) - radians(a.Lat)))
	haversine := mul(north, north) + mul(mul(mul(cos(radians(a.Lat)), cos(radians(b.Lat))), east), east)
	return mul(2*earthRadius, asin(math.Sqrt(min(haversine, 1)))) // rounding can take antipodes past 1
}

// meridianDistance returns the meters between the latitudes of two points.
func meridianDistance(a, b Point) float64 {
	return mul(earthRadius, math.Abs(radians(b.Lat)-radians(a.Lat)))
}

func radians(degrees float64) float64 { return mul(degrees, oneDegree) }
