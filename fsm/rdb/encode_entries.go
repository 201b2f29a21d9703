package rdb

// A node ends at so many entries, or before an entry that would take its text past so many bytes. These are
// Redis's defaults.
const nodeEntries, nodeBytes = 100, 4096

// A nodeCutter decides where a stream's nodes begin.
type nodeCutter struct {
	entries, bytes int // in the latest node
}

// begins takes the next entry, and reports whether it is the first of a node.
func (c *nodeCutter) begins(entry Entry) bool {
	size := 0
	for _, text := range entry.Fields {
		size += len(text) + 1
	}
	if c.entries == nodeEntries || c.bytes+size > nodeBytes {
		*c = nodeCutter{}
	}
	c.entries, c.bytes = c.entries+1, c.bytes+size
	return c.entries == 1
}

// countNodes returns how many [Encoder.nodes] writes.
func (e *Encoder) countNodes(all Items[Entry]) (nodes uint64) {
	var cutter nodeCutter
	for entry := range all.checked(e) {
		if cutter.begins(entry) {
			nodes++
		}
	}
	return nodes
}

// nodes writes entries. It holds one node at a time.
func (e *Encoder) nodes(all Items[Entry]) {
	empty := listpackWriter{padsSizes: e.padsSizes}
	node := nodeWriter{head: empty, body: empty}
	var cutter nodeCutter
	for entry := range all.checked(e) {
		if cutter.begins(entry) {
			node.flush(e)
			node.begin(entry)
		}
		node.add(entry)
	}
	node.flush(e)
}

// A nodeWriter builds a node, in the layout that [streamReader] reads.
type nodeWriter struct {
	base       ID
	names      []string
	count      int64
	head, body listpackWriter
}

func (n *nodeWriter) begin(first Entry) {
	n.base, n.names = first.ID, n.names[:0]
	for i := 0; i < len(first.Fields); i += 2 {
		n.names = append(n.names, first.Fields[i])
	}
}

func (n *nodeWriter) hasSameFields(entry Entry) bool {
	if len(entry.Fields) != 2*len(n.names) {
		return false
	}
	for i, name := range n.names {
		if entry.Fields[2*i] != name {
			return false
		}
	}
	return true
}

func (n *nodeWriter) add(entry Entry) {
	w, start, same := &n.body, n.body.count, n.hasSameFields(entry)
	if same {
		w.integer(entrySameFields)
	} else {
		w.integer(0)
	}
	w.integer(int64(entry.ID.Ms - n.base.Ms))
	w.integer(int64(entry.ID.Seq - n.base.Seq))
	if !same {
		w.integer(int64(len(entry.Fields) / 2))
	}
	for i, text := range entry.Fields {
		if !same || i%2 == 1 {
			w.text(text)
		}
	}
	w.integer(int64(w.count - start))
	n.count++
}

// flush writes the node, if it has entries.
func (n *nodeWriter) flush(e *Encoder) {
	if n.count == 0 {
		return
	}
	n.head.integer(n.count)
	n.head.integer(0) // deleted entries
	n.head.integer(int64(len(n.names)))
	for _, name := range n.names {
		n.head.text(name)
	}
	n.head.integer(0)
	e.Length(rawIDSize)
	e.rawID(n.base)
	e.listpack(&n.head, &n.body)
	n.count = 0
}
