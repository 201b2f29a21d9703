package rdb

import (
	"errors"
	"fmt"
	"strings"
)

// These bytes precede the source of a library of functions.
const (
	opFunction      = 245
	opEarlyFunction = 246 // in the release candidates of Redis 7.0
)

// Causes for which a payload of functions is refused, in Redis's words.
var (
	ErrNotFunction   = errors.New("given type is not a function")
	ErrEarlyFunction = errors.New("Pre-GA function format not supported")
)

// EncodeFunctions returns the payload of FUNCTION DUMP for the sources of some libraries.
func EncodeFunctions(sources []string) string {
	var payload strings.Builder
	e := NewEncoder(&payload, Redis70)
	for _, source := range sources {
		e.Byte(opFunction)
		e.Text(source)
	}
	_ = e.FinishPayload(Redis70) // a Builder takes any write
	return payload.String()
}

// DecodeFunctions returns the sources in a payload of FUNCTION DUMP. There may be up to maxLibraries, with
// maxBytes in all. It fails with ErrFooter, or with an [*Error] whose cause may be ErrNotFunction,
// ErrEarlyFunction or ErrLimit.
func DecodeFunctions(payload string, maxLibraries, maxBytes int) (sources []string, err error) {
	total := 0
	d, err := OpenPayload(payload, Limits{String: maxBytes, Spend: func(bytes int) error {
		total += bytes
		if total > maxBytes {
			return fmt.Errorf("the libraries are %w of %d bytes", ErrLimit, maxBytes)
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	for d.err == nil && d.offset < d.end {
		switch op := d.Byte(); {
		case op == opEarlyFunction:
			d.fail(ErrEarlyFunction)
		case op != opFunction:
			d.fail(ErrNotFunction)
		case len(sources) == maxLibraries:
			d.fail(fmt.Errorf("the number of libraries is %w of %d", ErrLimit, maxLibraries))
		default:
			sources = append(sources, d.Text())
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	return sources, nil
}
