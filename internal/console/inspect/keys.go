package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// The values of [KeysQuery.Attr].
const permanentAttr, volatileAttr = "permanent", "volatile"

// Keys returns one page of a search. A pattern without wildcards needs no scan.
func Keys(ctx context.Context, conn *redis.Conn, q KeysQuery) (KeysResult, error) {
	p, err := parsePattern(q.Pattern)
	if err != nil {
		return KeysResult{}, err
	}
	options, err := q.scanOptions()
	if err != nil {
		return KeysResult{}, err
	}
	s, err := resumeScan(q.Cursor, append(options, "match", p.glob)...)
	if err != nil {
		return KeysResult{}, err
	}
	r, err := openDatabase(ctx, conn, q.DB)
	if err != nil {
		return KeysResult{}, err
	}

	var keys []KeySummary
	names := p.names
	if q.Cursor != "" {
		names = nil
	}
	s.ended = p.glob == ""
	for more := true; more; names, more = s.next(r, len(keys), pageItems) {
		for _, key := range r.withTypes(r.lookUp(names)) {
			if q.admits(key) {
				keys = append(keys, key.summary())
			}
		}
	}
	result := KeysResult{Now: r.now, Keys: keys, Cursor: s.nextCursor(), Progress: s.progress(), Denied: r.denied}
	if p.glob == "" { // a scan is redirected only for a key that has just moved away
		result.Elsewhere = r.elsewhere
	}
	return result, r.err
}

func (q KeysQuery) scanOptions() (options []string, err error) {
	if q.Type != "" {
		if _, known := valueReaders[q.Type]; !known {
			return nil, fmt.Errorf("%w: the type must be one of %s", ErrQuery, strings.Join(slices.Sorted(maps.Keys(valueReaders)), ", "))
		}
		options = append(options, "type", q.Type)
	}
	switch q.Attr {
	case "":
		return options, nil
	case permanentAttr, volatileAttr:
		return append(options, "attr", q.Attr[:1]), nil
	}
	return nil, fmt.Errorf("%w: attr must be %s or %s", ErrQuery, permanentAttr, volatileAttr)
}

// admits applies the filters to a key that has not come from the scan, or has changed since.
func (q KeysQuery) admits(key foundKey) bool {
	otherType := q.Type != "" && key.Type != "" && key.Type != q.Type
	return !otherType && (q.Attr != permanentAttr || key.Deadline == 0) && (q.Attr != volatileAttr || !key.permanent)
}
