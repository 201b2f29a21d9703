package importer

import "iter"

const (
	// pageBytes is the target size of a page of names, a page of a collection, and a batch of small keys.
	pageBytes = 1 << 20
	// pageNames and pageElements are the most names, and the most elements, that one command asks for.
	pageNames    = 1000
	pageElements = 4096
	// elementOverhead is roughly what an element costs in memory besides its bytes.
	elementOverhead = 64
	// stringOverhead is the same for each field and value of a stream's entry.
	stringOverhead = 16
)

// pageCount returns how many items fill a page, judging by a sample of that many items and bytes. The
// result is between 1 and limit.
func pageCount(sampleItems, sampleBytes, limit int) int {
	itemBytes := sampleBytes/max(1, sampleItems) + elementOverhead
	return max(1, min(limit, pageBytes/itemBytes))
}

func sizeOf(elements []element) (bytes int) {
	for _, e := range elements {
		bytes += len(e.name) + len(e.value)
		if e.part != nil {
			bytes += e.part.size()
		}
	}
	return bytes
}

// batches splits keys into batches whose first pages add up to at most pageBytes. A key whose first page
// is larger than that is a batch by itself.
func batches(keys []*keyCopy) iter.Seq[[]*keyCopy] {
	return func(yield func([]*keyCopy) bool) {
		for len(keys) > 0 {
			n, bytes := 1, keys[0].firstPageBytes
			for ; n < len(keys) && bytes+keys[n].firstPageBytes <= pageBytes; n++ {
				bytes += keys[n].firstPageBytes
			}
			if !yield(keys[:n]) {
				return
			}
			keys = keys[n:]
		}
	}
}
