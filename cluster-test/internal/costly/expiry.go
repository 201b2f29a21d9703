package costly

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/internal/resptest"
)

// piece is the number of fields that expireAt gives the same deadline.
const piece = 1000

// expireAt gives the first fields of a hash deadlines, a piece of them at each step.
func (c *Client) expireAt(key string, fields int, first time.Time, step time.Duration) error {
	var commands [][]string
	for i := 0; i < fields; i += piece {
		deadline := first.Add(step * time.Duration(i/piece)).UnixMilli()
		commands = append(commands, resptest.Numbered([]string{"HPEXPIREAT", key, fmt.Sprint(deadline), "FIELDS", fmt.Sprint(piece)}, i, i+piece, "%d"))
	}
	return c.do(commands...)
}

// A fedHash has fields that all expire at one moment, under a FEED policy.
type fedHash struct {
	key      string
	fields   int
	deadline time.Time
}

func (h *fedHash) store(c *Client) error {
	began := time.Now()
	if err := errors.Join(c.setPolicy("fed FEED expired"), c.fill(h.fields, []string{"HSET", h.key}, "%d", "%d")); err != nil {
		return err
	}
	// If this is too soon, the fields that get their deadline after it are deleted, not expired.
	h.deadline = time.Now().Add(3*time.Since(began) + time.Second)
	return c.expireAt(h.key, h.fields, h.deadline, 0)
}

func expiryInputs() []Input {
	longName := &fedHash{key: "fed" + strings.Repeat("x", 4<<10), fields: 300_000}
	wide := &fedHash{key: "fed", fields: 1_000_000}
	return []Input{
		{"300,000 fed fields of a 4 KiB name expire", 64 * MiB, longName.store, func(c *Client) error {
			return c.await(longName.fields, "expired_subkeys")
		}},
		{"DEL of 1,000,000 fed, overdue fields", 256 * MiB, wide.store, func(c *Client) error {
			time.Sleep(time.Until(wide.deadline) + 5*time.Millisecond)
			return c.do(words("DEL fed"))
		}},
		{
			"HRANDFIELD on 500,000 expiring fields", 64 * MiB,
			func(c *Client) error { return c.fill(500_000, words("HSET hash"), "%d", "%d") },
			func(c *Client) error {
				const expiring = 3000
				var commands [][]string
				for i := range expiring {
					commands = append(commands, words(fmt.Sprintf("HPEXPIRE hash %d FIELDS 1 %d", i+1, i)))
				}
				return errors.Join(c.do(commands...), together(4, func() error { return c.repeat(expiring, words("HRANDFIELD hash")) }))
			},
		},
		{
			"HEXPIRE of one field 999,990 times", 64 * MiB,
			func(c *Client) error { return c.do(resptest.Numbered(words("HSET hash"), 0, 128, "%d", "%064d")) },
			func(c *Client) error {
				const times = 999_990
				return c.do(words(fmt.Sprint("HEXPIRE hash 1000 FIELDS ", times), slices.Repeat([]string{"127"}, times)...))
			},
		},
		{
			"SADD of 20,000 members to an 8 MiB name", 64 * MiB,
			func(c *Client) error { return c.setPolicy("set MAX 1000000") },
			func(c *Client) error {
				return c.do(resptest.Numbered([]string{"SADD", "set" + strings.Repeat("x", 8*MiB-3)}, 0, 20_000, "%d"))
			},
		},
	}
}
