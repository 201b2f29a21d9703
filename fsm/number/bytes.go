package number

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var errNotBytes = errors.New("argument must be a memory value")

// byteUnits are Redis's, in which k is 1000 and kb is 1024, and the binary units that Tenure's flags have.
var byteUnits = map[string]uint64{
	"": 1, "b": 1, "k": 1e3, "m": 1e6, "g": 1e9,
	"kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
}

// ParseBytes reads a size as Redis's CONFIG SET does: a whole number, and a unit in any letter case.
func ParseBytes(text string) (int64, error) {
	digits := strings.TrimRight(text, "bikmgBIKMG")
	unit, known := byteUnits[strings.ToLower(text[len(digits):])]
	n, err := strconv.ParseUint(digits, 10, 63)
	if !known || err != nil || n > math.MaxInt64/unit {
		return 0, errNotBytes
	}
	return int64(n * unit), nil
}
