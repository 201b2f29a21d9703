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
			"MULTI of 200 LRANGE of 100,000 items", 64 * MiB,
			func(c *Client) error { return c.fill(100_000, words("RPUSH list"), "%d") },
			func(c *Client) error { return allow("EXECABORT", c.do(transaction(each(200, "LRANGE list 0 -1"))...)) },
		},
		{"script that keeps 1 GB of strings", 64 * MiB, nil, func(c *Client) error {
			return allow("ERR", c.do([]string{"EVAL", "local kept = {} for i = 1, 1000 do kept[i] = string.rep('x', 1e6) .. i end", "0"}))
		}},
		{
			"ZRANGE of all the data, with scores", 64 * MiB,
			func(c *Client) error { return c.fill(1_000_000, words("ZADD ranks"), "%d", "%d") },
			func(c *Client) error { return c.repeat(3, words("HELLO 3"), words("ZRANGE ranks 0 -1 WITHSCORES")) },
		},
	}
}
