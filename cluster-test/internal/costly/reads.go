package costly

import "strings"

func readInputs() []Input {
	return []Input{
		{
			"KEYS * on 1,000,000 keys", 128 * MiB,
			func(c *Client) error { return c.fill(1_000_000, words("MSET"), "key:%d", "%d") },
			func(c *Client) error { return c.repeat(3, words("KEYS *")) },
		},
		{
			"KEYS with a slow pattern", 128 * MiB,
			func(c *Client) error { return c.fill(100_000, words("MSET"), strings.Repeat("a", 500)+"%d", "%d") },
			func(c *Client) error { return c.repeat(3, words("KEYS *"+strings.Repeat("a?", 100)+"b")) },
		},
		{
			"ZRANGE of all the data, with scores", 64 * MiB,
			func(c *Client) error { return c.fill(1_000_000, words("ZADD ranks"), "%d", "%d") },
			func(c *Client) error { return c.repeat(3, words("HELLO 3"), words("ZRANGE ranks 0 -1 WITHSCORES")) },
		},
	}
}
