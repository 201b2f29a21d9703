package bench

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	collectionKey = "big"
	// An element's name is this and a number. Its value or score is that number.
	elementPrefix = "element:"
)

// A collectionKind has the commands for one type of key.
type collectionKind struct {
	name string
	// add is a format, which takes the key, an element's name and its number.
	add string
	// count and list take the key. In the reply to list, each name is followed by its number.
	count, list string
}

var collectionKinds = []collectionKind{
	{"Hash", "HSET %s %s %d", "HLEN %s", "HGETALL %s"},
	{"Sorted set", "ZADD %[1]s %[3]d %[2]s", "ZCARD %s", "ZRANGE %s 0 -1 WITHSCORES"},
	{"Stream", "XADD %s * %s %d", "XLEN %s", "XRANGE %s - +"},
}

func elementName(i int) string { return elementPrefix + strconv.Itoa(i) }

func (k collectionKind) adding(i int) []string {
	return strings.Fields(fmt.Sprintf(k.add, collectionKey, elementName(i), i))
}

func onCollection(format string) []string { return strings.Fields(fmt.Sprintf(format, collectionKey)) }

// A collection is a dataset of one big key. A write adds an element, and a read counts them.
type collection struct {
	kind collectionKind

	mu       sync.Mutex
	elements []int // those that were acknowledged
}

func loadCollection(d deployment, kind collectionKind) *collection {
	d.load(*keyCount, kind.adding)
	c := &collection{kind: kind}
	for i := range *keyCount {
		c.elements = append(c.elements, i)
	}
	return c
}

func arguments(command []string) []any { return each(command, func(arg string) any { return arg }) }

func (c *collection) write(ctx context.Context, client *goredis.ClusterClient, n int) error {
	element := *keyCount + n
	err := client.Do(ctx, arguments(c.kind.adding(element))...).Err()
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.elements = append(c.elements, element)
	}
	return err
}

func (c *collection) read(ctx context.Context, client *goredis.ClusterClient, _ int) error {
	c.mu.Lock()
	acknowledged := len(c.elements)
	c.mu.Unlock()
	count, err := client.Do(ctx, arguments(onCollection(c.kind.count))...).Int()
	if err == nil && count < acknowledged {
		return fmt.Errorf("%w: there are %d elements, after %d were acknowledged", errWrongData, count, acknowledged)
	}
	return err
}

// check reads every element. It returns how many writes took effect unacknowledged.
func (c *collection) check(d deployment) (surplus int) {
	numbers, listed := map[string]string{}, 0
	texts := appendTexts(nil, d.do(d.leader, onCollection(c.kind.list)...))
	for i, text := range texts {
		if strings.HasPrefix(text, elementPrefix) {
			numbers[text] = texts[i+1]
			listed++
		}
	}
	for _, i := range c.elements {
		got := numbers[elementName(i)]
		if got != strconv.Itoa(i) {
			d.b.Fatalf("%s is %q, want %d", elementName(i), got, i)
		}
	}
	return listed - len(c.elements)
}

// appendTexts appends the strings of a reply, however deeply they are nested.
func appendTexts(texts []string, v reply.Value) []string {
	if v.Kind != reply.KindArray {
		return append(texts, v.Text)
	}
	for _, item := range v.Items {
		texts = appendTexts(texts, item)
	}
	return texts
}
