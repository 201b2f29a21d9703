package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A policy is an expiry policy of a Tenure cluster.
type policy struct {
	prefix                                   string
	hasDefault, hasMax, hasIdle, hasLifetime bool
	fed                                      bool // whether it records expiries in a feed
	feed                                     string
}

// caps reports whether the policy ends a key whatever deadline a command gives it.
func (p policy) caps() bool { return p.hasMax || p.hasIdle || p.hasLifetime }

// policies are those of one database, in the order of their prefixes.
type policies []policy

func readPolicies(ctx context.Context, client *redis.Client) (policies, error) {
	reply, err := client.Do(ctx, "EXPIRY", "POLICY", "LIST").Result()
	if err != nil {
		return nil, fmt.Errorf("asking for its policies: %w", err)
	}
	var d decoder
	var list policies
	for _, item := range d.list(reply) {
		described := d.record(item)
		has := func(option string) bool { return described[option] != nil }
		p := policy{
			prefix:     d.text(described["prefix"]),
			hasDefault: has("default"), hasMax: has("max"), hasIdle: has("idle"), hasLifetime: has("lifetime"),
		}
		p.feed, p.fed = described["feed"].(string)
		list = append(list, p)
	}
	if d.failed {
		return nil, errors.New("its reply to EXPIRY POLICY LIST is not understood")
	}
	return list, nil
}

// checkStaging returns an error if a policy would harm a staging key. MAX, IDLE and LIFETIME outlast the
// PERSIST in stagingKey.swap, so the copy could get a deadline that was meant for the staging key. FEED would
// record the expiry of keys that no application wrote. DEFAULT is harmless, because a staging key is given
// its own TTL when it is created.
func (ps policies) checkStaging() error {
	for _, p := range slices.Backward(ps) { // backward, so that the longest matching prefix comes first
		governsAll := strings.HasPrefix(stagingPrefix, p.prefix)
		if (governsAll || strings.HasPrefix(p.prefix, stagingPrefix)) && (p.caps() || p.fed) {
			remedy := "exempt them with EXPIRY POLICY SET " + stagingPrefix
			if len(p.prefix) >= len(stagingPrefix) {
				remedy = "set it again without those options"
			}
			return fmt.Errorf("the policy of the prefix %q would apply MAX, IDLE, LIFETIME or FEED to the import's temporary keys. In that database, %s", p.prefix, remedy)
		}
		if governsAll {
			break
		}
	}
	return nil
}

// changeDeadlines reports whether a policy may give a copied key an earlier deadline.
func (ps policies) changeDeadlines() bool {
	return slices.ContainsFunc(ps, func(p policy) bool { return p.hasDefault || p.caps() })
}

// renewOnRead reports whether reading a key may move its deadline.
func (ps policies) renewOnRead() bool {
	return slices.ContainsFunc(ps, func(p policy) bool { return p.hasIdle })
}

func (ps policies) isFeed(key string) bool {
	return slices.ContainsFunc(ps, func(p policy) bool { return p.fed && p.feed == key })
}
