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

var (
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$`) // 1,048,576
	commaOrPoint  = regexp.MustCompile(`^\d+,\d+$`)                               // 1,500
	fewBytes      = regexp.MustCompile(`^\d{0,3}\.(\d{3}|\d*[1-9]\d*)$`)          // 1.5, or 64.000
)

// UnmarshalText refuses what humanize would misread: it skips every comma, and rounds down.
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
