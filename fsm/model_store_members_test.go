package fsm_test

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// In the model, a member is a field whose value is its score: 1 in a plain set.

// modelKindOf returns the group of a command, which is the kind of the keys that it makes.
func modelKindOf(name string) command.Group { return command.Lookup(name).Group }

// open returns the elements at a key, and reports false if it holds another kind. Those of
// a missing key are nil.
func (items modelItems) open(key string, kind command.Group) (modelItems, bool) {
	return items[key].fields, !items.has(key) || items[key].kind == kind
}

// create is open, but a missing key exists until the next tidy.
func (items modelItems) create(key string, kind command.Group) (modelItems, bool) {
	if !items.has(key) {
		items[key] = modelItem{deadline: modelNever, kind: kind, fields: modelItems{}}
	}
	return items.open(key, kind)
}

// tidy deletes the collections that are empty.
func (items modelItems) tidy() {
	maps.DeleteFunc(items, func(_ string, key modelItem) bool { return key.fields != nil && len(key.fields) == 0 })
}

// doMembers runs a command on sets or sorted sets.
func (items modelItems) doMembers(now int64, args []string) reply.Value {
	defer items.tidy()
	switch name := args[0]; {
	case name == "SMOVE":
		return items.smove(args[1], args[2], args[3])
	case name == "ZRANGESTORE":
		source, ok := items.open(args[2], command.GroupSortedSet)
		if !ok {
			return modelWrongType
		}
		return items.store(args[1], command.GroupSortedSet, source.only(source.span(name, args[3:])))
	case strings.Contains(name, "POP"):
		return items.zpop(args)
	case strings.Contains(name, "UNION"), strings.Contains(name, "INTER"), strings.Contains(name, "DIFF"):
		return items.combine(args)
	}
	members, ok := items.create(args[1], modelKindOf(args[0]))
	switch options := modelParse(args); {
	case !ok:
		return modelWrongType
	case args[0] == "SADDEX":
		return members.saddex(options, now)
	case options.fields != nil:
		return modelEach(options.fields, func(name string) reply.Value { return members.doDeadline(name, now, args, options) })
	default:
		return members.doCollection(args[0], args[2:], options)
	}
}

func modelEach(names []string, answer func(string) reply.Value) reply.Value {
	var answers []reply.Value
	for _, name := range names {
		answers = append(answers, answer(name))
	}
	return reply.Array(answers...)
}

func modelCount(names []string, counts func(string) bool) reply.Value {
	return reply.Int(len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !counts(name) })))
}

// score gives a member a score, and reports whether it is new.
func (items modelItems) score(name string, score int64) bool {
	added := !items.has(name)
	items.set(name, strconv.FormatInt(score, 10), modelOptions{keep: true}, 0)
	return added
}

func (items modelItems) scoreOf(name string) int64 { return modelNumber(items[name].value) }

func (items modelItems) doCollection(name string, args []string, options modelOptions) reply.Value {
	switch name {
	case "SCARD", "ZCARD":
		return reply.Int(len(items))
	case "SMEMBERS", "SSCAN", "ZSCAN":
		return items.list(name == "ZSCAN")
	case "SISMEMBER":
		return reply.Bit(items.has(args[0]))
	case "SMISMEMBER":
		return modelEach(args, func(member string) reply.Value { return reply.Bit(items.has(member)) })
	case "ZSCORE":
		return items.get(args[0])
	case "ZMSCORE":
		return modelEach(args, items.get)
	case "SADD":
		return modelCount(args, func(member string) bool { return items.score(member, 1) })
	case "SREM", "ZREM":
		return modelCount(args, items.remove)
	case "ZADD":
		return items.zadd(args[len(args)%2:], options.cond)
	case "ZINCRBY":
		items.score(args[1], items.scoreOf(args[1])+modelNumber(args[0]))
		return items.get(args[1])
	case "ZRANK", "ZREVRANK":
		if rank := slices.Index(items.ranked(name == "ZREVRANK"), args[0]); rank >= 0 {
			return reply.Int(rank)
		}
		return reply.Null()
	case "ZCOUNT", "ZLEXCOUNT":
		return reply.Int(len(items.span(name, args)))
	case "ZREMRANGEBYRANK", "ZREMRANGEBYSCORE", "ZREMRANGEBYLEX":
		return modelCount(items.span(name, args), items.remove)
	}
	return items.scored(items.span(name, args), slices.Contains(args, "WITHSCORES"))
}

// doDeadline answers for one member of a MEMBERS clause.
func (items modelItems) doDeadline(name string, now int64, args []string, options modelOptions) reply.Value {
	verb, unit, origin := args[0][1:], int64(1000), now
	if verb == "PERSIST" {
		return items.doField(name, now, []string{"HPERSIST"}, options)
	}
	if verb[0] == 'P' {
		unit = 1
	}
	if strings.HasSuffix(verb, "AT") || strings.HasSuffix(verb, "TIME") {
		origin = 0
	}
	switch ttl := items.ttl(name, now); {
	case !strings.HasSuffix(verb, "TTL") && !strings.HasSuffix(verb, "TIME"):
		return reply.Int(items.expire(name, origin+unit*modelNumber(args[2]), options.cond, now))
	case ttl < 0:
		return reply.Int(ttl)
	default:
		return reply.Int((now + ttl - origin + unit - 1) / unit)
	}
}

func (items modelItems) saddex(options modelOptions, now int64) reply.Value {
	if options.cond != "" && slices.ContainsFunc(options.fields, func(name string) bool { return items.has(name) != (options.cond == "MXX") }) {
		return reply.Int(0)
	}
	changed := false
	for _, name := range options.fields {
		had := items.has(name)
		items.set(name, "1", options, now)
		changed = changed || had || items.has(name)
	}
	return reply.Bit(changed)
}

func (items modelItems) smove(from, to, name string) reply.Value {
	source, ok := items.open(from, command.GroupSet)
	if ok && source == nil {
		return reply.Int(0)
	}
	target, fits := items.create(to, command.GroupSet)
	if !ok || !fits {
		return modelWrongType
	}
	member, found := source[name]
	if delete(source, name); found && !target.has(name) {
		target[name] = member
	}
	return reply.Bit(found)
}

func (items modelItems) zadd(pairs []string, cond string) reply.Value {
	added := 0
	for pair := range slices.Chunk(pairs, 2) {
		score, name := modelNumber(pair[0]), pair[1]
		refused := cond == "XX"
		if items.has(name) {
			refused = cond == "NX" || cond == "GT" && score <= items.scoreOf(name) || cond == "LT" && score >= items.scoreOf(name)
		}
		if !refused && items.score(name, score) {
			added++
		}
	}
	return reply.Int(added)
}

func (items modelItems) ranked(down bool) []string {
	names := slices.SortedFunc(maps.Keys(items), func(a, b string) int {
		x, y := items[a].value, items[b].value // scores are positive
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y), cmp.Compare(a, b))
	})
	if down {
		slices.Reverse(names)
	}
	return names
}

func (items modelItems) scored(names []string, withScores bool) reply.Value {
	var list []string
	for _, name := range names {
		if list = append(list, name); withScores {
			list = append(list, items[name].value)
		}
	}
	return reply.Bulks(list...)
}

func (items modelItems) only(names []string) modelItems {
	kept := modelItems{}
	for _, name := range names {
		kept[name] = items[name]
	}
	return kept
}

// span returns the members that a command with "start stop [option ...]" is about.
func (items modelItems) span(name string, args []string) []string {
	says := func(word string) bool { return strings.Contains(name, word) || slices.Contains(args, "BY"+word) }
	down := says("REV") || slices.Contains(args, "REV")
	if !says("SCORE") && !says("LEX") && name != "ZCOUNT" {
		names := items.ranked(down)
		absolute := func(rank string) int { return int(modelNumber(rank)) + len(names)*strings.Count(rank, "-") }
		return modelSlice(names, absolute(args[0]), absolute(args[1])+1)
	}
	names, low, high := items.ranked(false), args[0], args[1]
	if down {
		low, high = high, low
	}
	// Among mixed scores, a range of names is by definition what a bisection finds.
	cut := func(bound string, upper bool) int {
		return sort.Search(len(names), func(i int) bool {
			limit := strings.TrimLeft(bound, "[(")
			order := cmp.Compare(items.scoreOf(names[i]), modelNumber(limit))
			if says("LEX") {
				order = cmp.Compare(names[i], limit)
			}
			return bound[0] == '-' || bound[0] != '+' && (order > 0 || order == 0 && upper == (bound[0] == '('))
		})
	}
	if names = modelSlice(names, cut(low, false), cut(high, true)); down {
		slices.Reverse(names)
	}
	if i := slices.Index(args, "LIMIT"); i >= 0 {
		offset := int(modelNumber(args[i+1]))
		return modelSlice(names, offset, offset+int(modelNumber(args[i+2])))
	}
	return names
}

// modelSlice returns those of the indexes that exist.
func modelSlice(names []string, from, to int) []string {
	if from, to = max(from, 0), min(to, len(names)); from < to {
		return names[from:to]
	}
	return nil
}

// zpop serves the six commands that pop from sorted sets.
func (items modelItems) zpop(args []string) reply.Value {
	name, count := args[0], int64(1)
	if last := modelNumber(args[len(args)-1]); last > 0 {
		count = last
	}
	for _, key := range args {
		if !slices.Contains(modelKeys, key) {
			continue
		}
		members, ok := items.open(key, command.GroupSortedSet)
		if !ok {
			return modelWrongType
		}
		names := modelSlice(members.ranked(strings.HasSuffix(name, "MAX") || slices.Contains(args, "MAX")), 0, int(count))
		popped := members.scored(names, true)
		nested := modelEach(names, func(member string) reply.Value { return members.scored([]string{member}, true) })
		switch modelCount(names, members.remove); {
		case strings.HasPrefix(name, "ZPOP"):
			return popped
		case len(names) == 0:
		case strings.HasPrefix(name, "BZPOP"):
			return reply.Array(append([]reply.Value{reply.Bulk(key)}, popped.Items...)...)
		default:
			return reply.Array(reply.Bulk(key), nested)
		}
	}
	return reply.Null()
}

// combine serves the unions, intersections and differences of both kinds.
func (items modelItems) combine(args []string) reply.Value {
	name, kind := args[0], modelKindOf(args[0])
	keys := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !slices.Contains(modelKeys, arg) })
	if strings.HasSuffix(name, "STORE") {
		keys = keys[1:]
	}
	var result modelItems
	for i, key := range keys {
		source, ok := items.open(key, kind)
		if !ok && items[key].kind != command.GroupSet {
			return modelWrongType
		}
		if i == 0 {
			result = source.at(0)
		} else {
			result.mergeScores(name, source)
		}
	}
	switch {
	case strings.HasSuffix(name, "STORE"):
		return items.store(args[1], kind, result)
	case slices.Contains(args, "LIMIT"):
		return reply.Int(min(int64(len(result)), modelNumber(args[len(args)-1])))
	case strings.HasSuffix(name, "CARD"):
		return reply.Int(len(result))
	}
	return result.scored(result.ranked(false), kind == command.GroupSortedSet)
}

func (items modelItems) mergeScores(name string, other modelItems) {
	union, difference := strings.Contains(name, "UNION"), strings.Contains(name, "DIFF")
	maps.DeleteFunc(items, func(member string, _ modelItem) bool { return !union && other.has(member) == difference })
	for member := range other {
		if union || items.has(member) {
			items.score(member, items.scoreOf(member)+other.scoreOf(member))
		}
	}
}

// store replaces a key with members, and leaves their deadlines behind.
func (items modelItems) store(key string, kind command.Group, members modelItems) reply.Value {
	delete(items, key)
	target, _ := items.create(key, kind)
	for name := range members {
		if target.score(name, members.scoreOf(name)); kind == command.GroupSet {
			target.score(name, 1)
		}
	}
	return reply.Int(len(members))
}
