package geo

// finestLevel is the level of the cells whose numbers are scores. They have 52 bits, so a float64 holds them.
const finestLevel = 26

// A cell is a part of the map, which at level n has 2ⁿ columns and 2ⁿ rows. As in Redis, the eastern and the
// northern edge of the map are in a column and a row beyond those.
type cell struct {
	level       int
	column, row uint32
}

func cellOf(p Point, level int) cell {
	return cell{level, locate(p.Lon, maxLon, level), locate(p.Lat, maxLat, level)}
}

// locate returns the column or the row of a coordinate from -limit to limit.
func locate(degrees, limit float64, level int) uint32 {
	return uint32(mul((degrees+limit)/(limit+limit), float64(int(1)<<level)))
}

// edge returns the coordinate at which a column or a row begins.
func edge(index uint64, limit float64, level int) float64 {
	return mul(float64(index)/float64(int(1)<<level), limit+limit) - limit
}

// corners returns the south-western and the north-eastern corner.
func (c cell) corners() (from, to Point) {
	column, row := uint64(c.column), uint64(c.row)
	return Point{edge(column, maxLon, c.level), edge(row, maxLat, c.level)},
		Point{edge(column+1, maxLon, c.level), edge(row+1, maxLat, c.level)}
}

// A direction is a move by -1, 0 or 1 columns and rows.
type direction struct{ east, north int }

// neighbor returns the next cell in a direction. The map wraps around both ways.
func (c cell) neighbor(d direction) cell {
	last := uint32(1)<<c.level - 1
	if d.east != 0 {
		c.column = (c.column + uint32(d.east)) & last
	}
	if d.north != 0 {
		c.row = (c.row + uint32(d.north)) & last
	}
	return c
}

// number interleaves the bits of the column and the row. So the cells within a larger one have
// consecutive numbers, which begin with its own.
func (c cell) number() uint64 { return spread(c.column)<<1 | spread(c.row) }

// cellNumbered returns a cell of the finest level.
func cellNumbered(number uint64) cell { return cell{finestLevel, gather(number >> 1), gather(number)} }

// scores returns those of the points in the cell.
func (c cell) scores() Range {
	shift := 2 * (finestLevel - c.level)
	return Range{float64(c.number() << shift), float64((c.number() + 1) << shift)}
}

// lanes[i] has runs of 2ⁱ ones, with as many zeros between them.
var lanes = [...]uint64{0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f, 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0xffffffff}

// spread moves each bit i to bit 2i.
func spread(index uint32) uint64 {
	bits := uint64(index)
	for i := len(lanes) - 2; i >= 0; i-- {
		bits = (bits | bits<<(1<<i)) & lanes[i]
	}
	return bits
}

// gather undoes spread, and ignores the odd bits.
func gather(bits uint64) uint32 {
	bits &= lanes[0]
	for i, lane := range lanes[1:] {
		bits = (bits | bits>>(1<<i)) & lane
	}
	return uint32(bits)
}
