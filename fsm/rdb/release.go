package rdb

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Product is Redis or Valkey.
type Product uint8

// The products.
const (
	Redis Product = iota
	Valkey
)

func (p Product) String() string { return [...]string{Redis: "Redis", Valkey: "Valkey"}[p] }

// Release returns the product's release of that number, such as 7.2.
func (p Product) Release(major, minor int) Release { return Release{p, major, minor} }

// A Release is the server that is to read a file, or a stream of commands. The zero Release acts as the
// newest Redis that this package knows.
type Release struct {
	product      Product
	major, minor int
}

var (
	newestRedis  = Redis.Release(8, 8)
	newestValkey = Valkey.Release(9, 1)
	// valkeyOrigin is the Redis from which Valkey was forked.
	valkeyOrigin = Redis.Release(7, 2)
)

// Releases returns those that text can name, each product's oldest first.
func Releases() []Release {
	return []Release{
		{Redis, 6, 2}, {Redis, 7, 0}, {Redis, 7, 2}, {Redis, 7, 4}, {Redis, 8, 0}, {Redis, 8, 2}, {Redis, 8, 4}, {Redis, 8, 6}, newestRedis,
		{Valkey, 7, 2}, {Valkey, 8, 0}, {Valkey, 8, 1}, {Valkey, 9, 0}, newestValkey,
	}
}

// OrNewest returns r, or the release that the zero Release acts as.
func (r Release) OrNewest() Release { return cmp.Or(r, newestRedis) }

// Product returns Redis or Valkey.
func (r Release) Product() Product { return r.product }

// Has reports whether the server has a feature that came with those releases, of which each product has one
// at most. Valkey also has all that came up to Redis 7.2.
//
//	reader.Has(Redis.Release(7, 4), Valkey.Release(9, 0)) // deadlines of fields
func (r Release) Has(since ...Release) bool {
	return slices.ContainsFunc(since, func(first Release) bool {
		own := r.OrNewest()
		if own.product == Valkey && first.product == Redis {
			own = valkeyOrigin
		}
		return own.product == first.product && cmp.Or(cmp.Compare(own.major, first.major), cmp.Compare(own.minor, first.minor)) >= 0
	})
}

// Version returns the edition of the format in which to write for the server.
func (r Release) Version() Version {
	switch {
	case r.Has(Valkey.Release(9, 0)):
		return Valkey90
	case r.Has(Redis.Release(8, 8)):
		return Redis88
	case r.Has(Redis.Release(8, 6)):
		return Redis86
	case r.Has(Redis.Release(7, 4)):
		return Redis74
	case r.Has(Redis.Release(7, 2)):
		return Redis72
	case r.Has(Redis.Release(7, 0)):
		return Redis70
	}
	return Redis50
}

// String gives the form "Redis 7.2", for messages.
func (r Release) String() string {
	r = r.OrNewest()
	return fmt.Sprintf("%v %d.%d", r.product, r.major, r.minor)
}

// Name gives the form "redis-7.2", for flags, settings and the arguments of commands.
func (r Release) Name() string { return strings.ToLower(strings.ReplaceAll(r.String(), " ", "-")) }

// MarshalText returns the [Release.Name].
func (r Release) MarshalText() ([]byte, error) { return []byte(r.Name()), nil }

// UnmarshalText is [ParseRelease].
func (r *Release) UnmarshalText(text []byte) error {
	parsed, err := ParseRelease(string(text))
	if err == nil {
		*r = parsed
	}
	return err
}

// ParseRelease reads text such as "redis-7.2", "7.2.4", "Redis 7" or "valkey8". A bare number is Redis's, and a
// major number alone stands for its first release. The error lists the choices.
func ParseRelease(text string) (Release, error) {
	var named Release
	number, isValkey := strings.CutPrefix(strings.ToLower(strings.Join(strings.Fields(text), " ")), "valkey")
	if isValkey {
		named.product = Valkey
	} else {
		number = strings.TrimPrefix(number, "redis")
	}
	parts, ok := parseNumber(strings.TrimPrefix(strings.TrimLeft(number, "-_:/@= "), "v"))
	if !ok {
		return Release{}, errUnknownRelease(text)
	}
	named.major = parts[0]
	if len(parts) > 1 {
		named.minor = parts[1]
	}
	for _, known := range Releases() {
		if known == named || len(parts) == 1 && known.product == named.product && known.major == named.major {
			return known, nil
		}
	}
	if named.Has(newestValkey) && named.major == newestValkey.major {
		return named, nil
	}
	return Release{}, errUnknownRelease(text)
}

// parseNumber reads "7", "7.2" or "7.2.4". A last part of "x" is left out.
func parseNumber(text string) (parts []int, ok bool) {
	for digits := range strings.SplitSeq(strings.TrimSuffix(text, ".x"), ".") {
		n, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || len(parts) == 3 {
			return nil, false
		}
		parts = append(parts, int(n))
	}
	return parts, true
}

func errUnknownRelease(text string) error {
	var names []string
	for _, known := range Releases() {
		names = append(names, known.Name())
	}
	return fmt.Errorf("%.40q is not a known release: choose the newest of %s that is not newer than the server", text, strings.Join(names, ", "))
}
