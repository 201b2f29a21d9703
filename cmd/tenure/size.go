package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// A byteSize is a flag such as 65536, 64KiB or "1.5 GB".
type byteSize int64

// These match the number in a size.
var (
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$`) // the commas separate thousands: 1,048,576
	commaOrPoint  = regexp.MustCompile(`^\d+,\d+$`)                               // the comma could be a decimal point: 1,500
	fewBytes      = regexp.MustCompile(`^\d{0,3}\.(\d{3}|\d*[1-9]\d*)$`)          // not a plausible count of bytes: 1.5, or 64.000
)

// UnmarshalText parses a size with humanize, but refuses those that humanize would misread. It ignores
// every comma, so 1,5GB would be 15 GB, and it rounds a fraction of a byte down.
func (b *byteSize) UnmarshalText(text []byte) error {
	size := strings.TrimSpace(string(text))
	n, err := humanize.ParseBytes(size)
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 65536, 64KiB or 8MiB", text)
	}
	unit := strings.TrimLeft(size, "0123456789.,")
	number := strings.TrimSuffix(size, unit)
	unit = strings.TrimSpace(unit)
	inBytes := unit == "" || strings.EqualFold(unit, "B")
	switch {
	case strings.Contains(number, ",") && !groupedDigits.MatchString(number), commaOrPoint.MatchString(number) && !inBytes:
		return fmt.Errorf("the comma in %q is ambiguous: write a size such as 1.5GB or 1500MB", text)
	case inBytes && fewBytes.MatchString(number), n == 0 && strings.ContainsAny(number, "123456789"):
		return fmt.Errorf("%q has a fraction of a byte: write a size such as 1500 or 1.5GB", text)
	}
	*b = byteSize(n)
	return nil
}

func (b byteSize) String() string { return humanize.IBytes(uint64(b)) }
