package effects

// A run ends once it has so many items or bytes. That keeps a command far within what any reader takes.
const maxRunItems, maxRunBytes = 1024, 1 << 20

// A head is what the changes in a run have in common.
type head struct {
	verb string
	key  Key

	to              Key    // of a copy
	deadline        int64  // of fields
	group, consumer string // of pending entries, as are the next two
	deliveredAt     int64
	deliveries      int64
}

// A run is a command to which the next change may add an item, such as a member with its score.
type run struct {
	head
	items int
	count int    // of the items' arguments
	args  []byte // encoded
	// fields has the names again, for the HPEXPIREAT that follows an HSET with a deadline.
	fields []byte
}

// The verbs of the runs that are not just a key and items. A copy has no items, and is held back in case its source is deleted next.
const (
	verbDel          = "DEL"
	verbCopy         = "COPY"
	verbRename       = "RENAME"
	verbMove         = "MOVE"
	verbSetFields    = "HSET"
	verbExpireFields = "HPEXPIREAT"
	verbAck          = "XACK"
	verbClaim        = "XCLAIM"
	verbNack         = "XNACK"
)

// join adds an item to the open run if that has the same head, and otherwise begins another.
func (w *writer) join(h head, args ...string) {
	r := &w.run
	if r.head != h || r.items == maxRunItems || len(r.args) >= maxRunBytes {
		w.endRun()
	}
	if !w.hasRoom(textSize(args)) {
		return
	}
	r.head, r.items, r.count = h, r.items+1, r.count+len(args)
	r.args = appendBulks(r.args, args...)
	if h.verb == verbSetFields && h.deadline != 0 {
		r.fields = appendBulks(r.fields, args[0])
	}
}

// endRun writes the open run, if there is one.
func (w *writer) endRun() {
	r := &w.run
	if r.items == 0 {
		return
	}
	write := func(before []string, items []byte, count int, after ...string) {
		w.begin(r.key.DB, len(before)+count+len(after))
		w.out = appendBulks(append(appendBulks(w.out, before...), items...), after...)
	}
	key := r.key.Name
	switch r.verb {
	case verbDel:
		write([]string{r.verb}, r.args, r.count)
	case verbCopy:
		write([]string{r.verb, key, r.to.Name, "DB", decimal(r.to.DB)}, nil, 0)
	case verbRename:
		write([]string{r.verb, key, r.to.Name}, nil, 0)
	case verbMove:
		write([]string{r.verb, key, decimal(r.to.DB)}, nil, 0)
	case verbExpireFields:
		write([]string{r.verb, key, decimal(r.deadline), "FIELDS", decimal(r.items)}, r.args, r.count)
	case verbAck:
		write([]string{r.verb, key, r.group}, r.args, r.count)
	case verbClaim:
		write([]string{r.verb, key, r.group, r.consumer, "0"}, r.args, r.count,
			"TIME", decimal(r.deliveredAt), "RETRYCOUNT", decimal(r.deliveries), "FORCE", "JUSTID")
	case verbNack:
		write([]string{r.verb, key, r.group, "FAIL", "IDS", decimal(r.items)}, r.args, r.count, "RETRYCOUNT", decimal(r.deliveries), "FORCE")
	default:
		write([]string{r.verb, key}, r.args, r.count)
	}
	if len(r.fields) > 0 {
		write([]string{verbExpireFields, key, decimal(r.deadline), "FIELDS", decimal(r.items)}, r.fields, r.items)
	}
	*r = run{args: r.args[:0], fields: r.fields[:0]}
}
