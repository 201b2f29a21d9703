package number

import (
	"errors"
	"fmt"
	"strconv"
)

// ParseSetting reads an integer as Redis's CONFIG SET does, from least to most. Its error ends the reply to that command.
func ParseSetting(text string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(text[:min(len(text), 21)], 10, 64) // no integer is that long
	switch {
	case err != nil || strconv.FormatInt(n, 10) != text:
		return 0, errors.New("argument couldn't be parsed into an integer")
	case n < least || n > most:
		return 0, fmt.Errorf("argument must be between %d and %d inclusive", least, most)
	}
	return n, nil
}
