package rdb

import (
	"errors"
	"strings"
)

// maxLZFRatio is the most that LZF can expand: three bytes stand for 264.
const maxLZFRatio = 88

var errLZF = errors.New("a compressed string is damaged")

// expandLZF returns the string of that length which input stands for.
//
// LZF is a series of instructions. The three high bits of each one's first byte are a count. If that is 0,
// the low bits say how many plain bytes follow, less one. Otherwise count+2 bytes are to be repeated from
// earlier output. A count of 7 is increased by the next byte. The low bits and one more byte give the
// distance back, less one.
func expandLZF(input string, length int) (string, error) {
	var out strings.Builder
	out.Grow(length)
	for input != "" {
		count, low := int(input[0]>>5), int(input[0]&0x1f)
		input = input[1:]
		if count == 0 {
			if low >= len(input) || low >= length-out.Len() {
				return "", errLZF
			}
			out.WriteString(input[:low+1])
			input = input[low+1:]
			continue
		}
		if count == 7 && input != "" {
			count, input = count+int(input[0]), input[1:]
		}
		if input == "" {
			return "", errLZF
		}
		from, end := out.Len()-(low<<8|int(input[0]))-1, out.Len()+count+2
		input = input[1:]
		if from < 0 || end > length {
			return "", errLZF
		}
		for out.Len() < end { // the copy may overlap its own output
			earlier := out.String()[from:]
			out.WriteString(earlier[:min(len(earlier), end-out.Len())])
		}
	}
	if out.Len() != length {
		return "", errLZF
	}
	return out.String(), nil
}
