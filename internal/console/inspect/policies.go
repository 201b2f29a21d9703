package inspect

import (
	"context"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
)

const (
	maxUpcoming = 20
	// maxGroups are shown of one stream, and maxFeedGroups of all feeds together.
	maxGroups, maxFeedGroups = 100, 1000
)

var (
	policiesPart = part{"policies", "the policies"}
	feedsPart    = part{"feeds", "the backlog of every feed"}
	nextPart     = part{"next", "the next expiries"}
)

// Policies lists a database's policies, the backlog of its feeds, and its next expiries.
func Policies(ctx context.Context, conn *redis.Conn, q PoliciesQuery) (PoliciesResult, error) {
	r, err := openDatabase(ctx, conn, q.DB)
	if err != nil {
		return PoliciesResult{}, err
	}
	var result PoliciesResult
	var feeds []string
	list, _ := r.ask(policiesPart, "expiry|policy|list")
	for _, p := range list.items() {
		result.Policies = append(result.Policies, policyOf(p))
		if !p.field("feed").isNil() {
			feeds = append(feeds, p.field("feed").text())
		}
	}
	slices.Sort(feeds)
	result.Feeds = r.feeds(slices.Compact(feeds))
	stats, _ := r.ask(part{"held", "how many expiries wait for room in a feed"}, "info", "stats")
	result.Held = parseInfo(stats.text()).number("feed_held_expiries")
	result.Next = r.upcoming()
	result.Now, result.Denied = r.now, r.denied
	return result, r.err
}

// policyOf reads an item of EXPIRY POLICY LIST.
func policyOf(v value) Policy {
	p := policyFor(v.field("prefix").text())
	p.DefaultMS, p.MaxMS = v.field("default").integer(), v.field("max").integer()
	p.IdleMS, p.LifetimeMS = v.field("idle").integer(), v.field("lifetime").integer()
	p.NoEvict = v.field("noevict").integer() == 1
	if !v.field("feed").isNil() {
		p.Feed = new(nameOf(v.field("feed").text()))
		p.WithValues, p.MaxLen = v.field("withvalues").integer() == 1, v.field("maxlen").integer()
	}
	return p
}

func policyFor(prefix string) Policy {
	return Policy{Prefix: textOf(prefix, maxNameBytes), Pattern: patternFor(prefix)}
}

// feeds describes those that the user may read. A feed has no stream until its first entry or group.
func (r *reader) feeds(names []string) (feeds []Feed) {
	room := maxFeedGroups
	for _, name := range names {
		length, bytes, groups := r.queue("xlen", name), r.queue("memory|usage", name), r.queue("xinfo|groups", name)
		entries, ok := r.reply(length, feedsPart)
		if r.outcome(length) == rediserr.Redirected {
			feeds = append(feeds, Feed{Name: nameOf(name), Elsewhere: r.elsewhere})
		}
		if !ok {
			continue
		}
		size, _ := r.reply(bytes, bytesPart)
		list, _ := r.reply(groups, feedsPart)
		feed := Feed{Name: nameOf(name), Length: entries.integer(), Bytes: size.integer()}
		feed.Groups, feed.MoreGroups = groupsOf(list, min(room, maxGroups))
		feeds, room = append(feeds, feed), room-len(feed.Groups)
	}
	return feeds
}

// groupsOf reads the reply to XINFO GROUPS, and counts the groups beyond the limit.
func groupsOf(list value, limit int) (groups []Group, more int) {
	all := list.items()
	for _, g := range all[:min(len(all), limit)] {
		group := Group{
			Name: textOf(g.field("name").text(), maxNameBytes), LastDelivered: g.field("last-delivered-id").text(),
			Consumers: g.field("consumers").integer(), Pending: g.field("pending").integer(),
		}
		if !g.field("lag").isNil() {
			group.Lag = new(g.field("lag").integer())
		}
		groups = append(groups, group)
	}
	return groups, len(all) - len(groups)
}

// upcoming lists the next expiries. EXPIRY NEXT has no cursor, and gives whole names. So this asks
// again for more as long as the names are short.
func (r *reader) upcoming() (next []Upcoming) {
	for _, count := range []int{1, 4, maxUpcoming} {
		list, _ := r.ask(nextPart, "expiry|next", "count", strconv.Itoa(count))
		next = nil
		bytes := 0
		for _, item := range list.items() {
			key, element := item.field("key").text(), item.field("field")
			u := Upcoming{Key: nameOf(key), Type: item.field("type").text(), Deadline: item.field("deadline").integer()}
			if !element.isNil() {
				u.Element = new(textOf(element.text(), maxNameBytes))
			} else {
				r.learnTime("", key)
			}
			next, bytes = append(next, u), bytes+len(key)+len(element.text())
		}
		if len(next) < count || bytes*maxUpcoming/count > maxScanBytes {
			break
		}
	}
	return next
}
