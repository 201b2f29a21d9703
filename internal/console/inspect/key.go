package inspect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// noType is the type of a key that does not exist.
const noType = "none"

// maxTries bounds how often Key starts on a key that keeps changing its type.
const maxTries = 3

var (
	expiryPart = part{"expiry", "why a key ends"}
	policyPart = part{"policy", "the options of a key's policy"}
)

// Key describes a key, and returns one page of its value. If the user may not read the key, it
// returns the node's NOPERM.
func Key(ctx context.Context, conn *redis.Conn, q KeyQuery) (KeyResult, error) {
	if len(q.Name.Escaped) > maxPatternBytes {
		return KeyResult{}, fmt.Errorf("%w: a name may have at most %d bytes. Find a longer one with a pattern", ErrQuery, maxPatternBytes)
	}
	cursorType, position, valid := strings.Cut(q.Cursor, ":")
	if q.Cursor != "" && !valid {
		return KeyResult{}, errCursor
	}
	r, err := openDatabase(ctx, conn, q.DB)
	if err != nil {
		return KeyResult{}, err
	}
	key, found := r.resolve(q.Name)
	if !found {
		return KeyResult{Now: r.now, KeySummary: KeySummary{Name: q.Name, Type: noType}, Denied: r.denied}, r.err
	}
	var result KeyResult
	for range maxTries {
		r.changed = false
		result = r.describe(key)
		result.Restarted = q.Cursor != "" && result.Type != cursorType
		page := valuePage{reader: r, key: key, result: &result}
		if !result.Restarted {
			page.position = position
		}
		page.read()
		if r.elsewhere != nil {
			result = KeyResult{KeySummary: KeySummary{Name: nameOf(key), Type: noType}, Elsewhere: r.elsewhere}
			break
		}
		if !r.changed {
			break
		}
		result = KeyResult{KeySummary: result.KeySummary, Note: "The key keeps changing its type, so its value could not be read."}
	}
	result.Now, result.Denied = r.now, r.denied
	return result, r.err
}

// resolve returns the whole name of a key. If the Text is cut, it is found by its hash, whose high half
// is the cursor at which SCAN returns it.
func (r *reader) resolve(name Text) (key string, found bool) {
	start := unescape(name.Escaped)
	if name.Hash == 0 {
		return start, true
	}
	page, _ := r.ask(part{"name", "a key with such a long name"}, "scan",
		strconv.FormatUint(name.Hash>>32, 10), "count", "1", "match", quoteGlob.Replace(start)+"*")
	for _, candidate := range page.item(1).items() {
		if xxh3.HashString(candidate.text()) == name.Hash {
			return candidate.text(), true
		}
	}
	return "", false
}

// describe returns all but the value.
func (r *reader) describe(key string) KeyResult {
	kind, deadline, bytes, explained := r.queue("type", key), r.queue("pexpiretime", key), r.queue("memory|usage", key), r.queue("expiry|explain", key)
	for _, q := range []request{kind, deadline, bytes} {
		if r.outcome(q) == rediserr.KeyDenied {
			r.fail(refusal{"a rule that lets it read the key, such as " + readAllKeys, q.cmd.Err()})
		}
	}
	typeName, _ := r.reply(kind, typePart)
	at, _ := r.reply(deadline, deadlinePart)
	size, _ := r.reply(bytes, bytesPart)
	why, ok := r.reply(explained, expiryPart)
	result := KeyResult{KeySummary: KeySummary{
		Name: nameOf(key), Type: cmp.Or(why.field("type").text(), typeName.text()), Bytes: size.integer(), Deadline: at.deadline(),
	}}
	if ok {
		result.Deadline = why.field("deadline").integer()
		result.Expiry = &Expiry{
			Reason: why.field("reason").text(), Why: withLargerUnits(why.field("why").text()), CutElements: why.field("cut-elements").integer(),
			Stated: why.field("stated").integer(), Idle: why.field("idle").integer(), Lifetime: why.field("lifetime").integer(),
			Policy: r.policy(why.field("policy")),
		}
	}
	if result.Deadline > 0 {
		r.learnTime("", key)
	}
	return result
}

// milliseconds matches a time in the sentences of EXPIRY EXPLAIN.
var milliseconds = regexp.MustCompile(`(DEFAULT |MAX |gives it )(\d+)( ms)?`)

// withLargerUnits writes each of those times in the largest unit that keeps it exact.
func withLargerUnits(why string) string {
	units := []struct {
		name     string
		nextUnit int64
	}{{"ms", 1000}, {"s", 60}, {"min", 60}, {"h", 0}}
	return milliseconds.ReplaceAllStringFunc(why, func(match string) string {
		parts := milliseconds.FindStringSubmatch(match)
		n, _ := strconv.ParseInt(parts[2], 10, 64)
		unit := 0
		for ; unit < len(units)-1 && n%units[unit].nextUnit == 0; unit++ {
			n /= units[unit].nextUnit
		}
		return fmt.Sprintf("%s%d %s", parts[1], n, units[unit].name)
	})
}

// policy returns the one with a prefix, or nil if that is nil.
func (r *reader) policy(prefix value) *Policy {
	if prefix.isNil() {
		return nil
	}
	list, _ := r.ask(policyPart, "expiry|policy|list")
	for _, p := range list.items() {
		if p.field("prefix").text() == prefix.text() {
			return new(policyOf(p))
		}
	}
	return new(policyFor(prefix.text()))
}
