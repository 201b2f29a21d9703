package costly

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/internal/resptest"
)

func subscribeIdly(c *Client) error {
	return c.leave(100, 1, func(int) []string { return words("SUBSCRIBE news") })
}

func clientInputs() []Input {
	return []Input{
		{
			"40 unread LRANGE of 500,000 items", 64 * MiB,
			func(c *Client) error { return c.fill(500_000, words("RPUSH list"), "item:%020d") },
			func(c *Client) error {
				return c.leave(40, 1, func(int) []string { return words("LRANGE list 0 -1") })
			},
		},
		{"40 messages of 1 MB to 100 subscribers that do not read", 64 * MiB, subscribeIdly, func(c *Client) error {
			return c.repeat(40, words("PUBLISH news", strings.Repeat("x", 1_000_000)))
		}},
		{"3,000 messages of 10 kB to 100 subscribers that do not read", 64 * MiB, subscribeIdly, func(c *Client) error {
			return c.repeat(3000, words("PUBLISH news", strings.Repeat("x", 10_000)))
		}},
		{
			"PUBLISH to 1,000 slow patterns", 64 * MiB,
			func(c *Client) error {
				return c.leave(1, 1000, func(int) []string {
					return resptest.Numbered(words("PSUBSCRIBE"), 0, 1000, "*"+strings.Repeat("a?", 20)+"%d")
				})
			},
			func(c *Client) error { return c.repeat(100, words("PUBLISH", strings.Repeat("a", 1000), "message")) },
		},
		{"20 BLPOP on 100,000 keys each", 64 * MiB, nil, func(c *Client) error {
			const clients = 20
			return errors.Join(c.leave(clients, 0, func(i int) []string {
				return append(resptest.Numbered(words("BLPOP"), 0, 100_000, fmt.Sprint(i, ":%d")), "0")
			}), c.await(clients, "blocked_clients", "evicted_clients"))
		}},
		{"300 WATCH of a 4 MiB name", 64 * MiB, nil, func(c *Client) error {
			name := strings.Repeat("x", 4*MiB)
			for i := range 300 { // one after another, so that each is registered or refused
				if err := c.leave(1, 1, func(int) []string { return words("WATCH", fmt.Sprint(name, i)) }); err != nil {
					return err
				}
			}
			return nil
		}},
	}
}
