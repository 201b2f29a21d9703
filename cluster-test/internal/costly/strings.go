package costly

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/internal/resptest"
)

func storeBlob(c *Client) error { return c.do(words(fmt.Sprintf("SETRANGE blob %d x", 8*MiB-1))) }

func stringInputs() []Input {
	const keepBytes = `local kept = {}
		for i = 1, 150 do
			redis.call('SETRANGE', KEYS[1], i, 'y')
			kept[i] = redis.call('GETRANGE', KEYS[1], i, i)
		end
		return #kept`
	return []Input{
		{"MULTI of 300 SETRANGE and GETEX on 8 MiB", 64 * MiB, storeBlob, func(c *Client) error {
			return allow("ERR", c.do(transaction(each(300, "SETRANGE blob # y", "GETEX blob EX 1000"))...))
		}},
		{"MULTI of 300 SETRANGE and GETRANGE on 8 MiB", 64 * MiB, storeBlob, func(c *Client) error {
			return c.do(transaction(each(300, "SETRANGE blob # y", "GETRANGE blob # #"))...)
		}},
		{"script of 150 SETRANGE and GETRANGE on 8 MiB", 64 * MiB, storeBlob, func(c *Client) error {
			return c.do([]string{"EVAL", keepBytes, "1", "blob"})
		}},
		{"pipeline of 1,000 SETRANGE on 8 MiB", 64 * MiB, storeBlob, func(c *Client) error {
			return c.do(each(1000, "SETRANGE blob # y")...)
		}},
		{"pipeline of 300 SETRANGE and GETEX on 8 MiB", 64 * MiB, storeBlob, func(c *Client) error {
			return c.do(each(300, "SETRANGE blob # y", "GETEX blob EX 1000")...)
		}},
		{"MULTI of 100 SETRANGE that each make 8 MiB", 64 * MiB, nil, func(c *Client) error {
			commands := append(each(100, "SETRANGE new:# 8388607 y"), resptest.Numbered(words("DEL"), 0, 100, "new:%d"))
			return allow("OOM", c.do(transaction(commands)...))
		}},
		// Each copy counts in full, so these need room that a node never takes.
		{"150 COPY of 8 MiB", 0, storeBlob, func(c *Client) error {
			return errors.Join(c.do(each(150, "COPY blob copy:#")...), c.snapshot(150*8*MiB))
		}},
		{"SET of 16 MiB", 64 * MiB, nil, func(c *Client) error {
			return c.do(words("SET long", strings.Repeat("v", 16*MiB)))
		}},
	}
}

// snapshot takes one once the node has applied that much data. It does nothing on Redis, whose
// SAVE stops all clients.
func (c *Client) snapshot(bytes int) error {
	if !c.tenure {
		return nil
	}
	return errors.Join(c.await(bytes, "used_memory_dataset"), c.do(words("SAVE")))
}
