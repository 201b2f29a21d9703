package persistence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
)

// This file checks the structure of raft.db before bbolt relies on it, because bbolt trusts its file.
// If the newer of its two meta pages is damaged, bbolt silently uses the older one, and so forgets an
// entry or a vote that was synced. If another page is damaged, bbolt may panic in a goroutine of its
// own, where nothing can recover. bbolt's Tx.Check can panic in the same way.

// The layout of bbolt's pages. Numbers are in the machine's byte order.
const (
	// Offsets in the head of every page, and the size of that head.
	pageFlagsAt    = 8
	pageCountAt    = 10
	pageOverflowAt = 12
	pageHeadSize   = 16

	// Values of a page's flags.
	branchPage = 1
	leafPage   = 2

	// The head of a branch or a leaf is followed by an element for each key.
	elementSize   = 16
	bucketElement = 1 // the flag of a leaf's element whose value is a nested bucket

	// Offsets in what follows the head of a meta page, and its size.
	metaPageSizeAt = 8
	metaRootAt     = 16
	metaPagesAt    = 40
	metaTxAt       = 48
	metaSumAt      = 56
	metaSize       = 64
)

var native = binary.NativeEndian

// A pageChecker walks the trees of one bbolt file.
type pageChecker struct {
	file     *os.File
	pageSize int64
	seen     []bool // by page number: whether the walk has read the page
	largest  int    // the size of the largest page so far, with its overflow pages
}

// checkPages checks the file at path. It returns the size of the largest page, which is an upper bound
// on the size of an entry. It panics at an offset that is out of bounds, so call it within catchFaults.
func checkPages(path string) (largest int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	c := &pageChecker{file: file}
	root, err := c.readMeta()
	if err != nil {
		return 0, err
	}
	err = c.checkTree(root, nil, nil)
	return c.largest, err
}

// readMeta verifies both meta pages, and returns the root that the newer one names.
func (c *pageChecker) readMeta() (root uint64, err error) {
	var newer []byte
	for page := range int64(2) {
		meta := make([]byte, metaSize)
		if _, err := c.file.ReadAt(meta, page*c.pageSize+pageHeadSize); err != nil {
			return 0, fmt.Errorf("meta page %d: %w", page, err)
		}
		sum := fnv.New64a()
		sum.Write(meta[:metaSumAt])
		if sum.Sum64() != native.Uint64(meta[metaSumAt:]) {
			return 0, fmt.Errorf("meta page %d fails its checksum", page)
		}
		c.pageSize = int64(native.Uint32(meta[metaPageSizeAt:]))
		if newer == nil || native.Uint64(meta[metaTxAt:]) > native.Uint64(newer[metaTxAt:]) {
			newer = meta
		}
	}
	info, err := c.file.Stat()
	if err != nil {
		return 0, err
	}
	pages := int64(native.Uint64(newer[metaPagesAt:]))
	if info.Size() < pages*c.pageSize {
		return 0, fmt.Errorf("it is cut short: %d bytes of %d", info.Size(), pages*c.pageSize)
	}
	c.seen = make([]bool, pages)
	return native.Uint64(newer[metaRootAt:]), nil
}

// readPage returns a page with its overflow pages. It fails if the walk has read any of them before.
func (c *pageChecker) readPage(id uint64) ([]byte, error) {
	head := make([]byte, pageHeadSize)
	_, err := c.file.ReadAt(head, int64(id)*c.pageSize)
	if err != nil || native.Uint64(head) != id {
		return nil, errors.Join(fmt.Errorf("page %d is not where it should be", id), err)
	}
	span := uint64(native.Uint32(head[pageOverflowAt:])) + 1
	for i := id; i < id+span; i++ {
		if i >= uint64(len(c.seen)) || c.seen[i] {
			return nil, fmt.Errorf("page %d overlaps another, or the end", id)
		}
		c.seen[i] = true
	}
	page := make([]byte, int64(span)*c.pageSize)
	c.largest = max(c.largest, len(page))
	_, err = c.file.ReadAt(page, int64(id)*c.pageSize)
	return page, err
}

// checkTree checks the subtree at page id. Its keys must be in order, at least low, and less than
// high. A nil bound is no bound.
func (c *pageChecker) checkTree(id uint64, low, high []byte) error {
	page, err := c.readPage(id)
	if err != nil {
		return err
	}
	keys, children, err := parsePage(page)
	if err != nil {
		return fmt.Errorf("page %d %w", id, err)
	}
	keys = append(keys, high)
	for i, child := range children {
		key, next := keys[i], keys[i+1]
		switch {
		case bytes.Compare(key, low) < 0 || next != nil && bytes.Compare(key, next) >= 0:
			return fmt.Errorf("page %d has its keys out of order", id)
		case native.Uint16(page[pageFlagsAt:]) == branchPage:
			err = c.checkTree(child, key, next)
		case child != 0:
			err = c.checkTree(child, nil, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parsePage returns a page's keys, and for each key the page that it leads to. That is 0 for a key
// that has a plain value.
func parsePage(page []byte) (keys [][]byte, children []uint64, err error) {
	kind, count := native.Uint16(page[pageFlagsAt:]), int(native.Uint16(page[pageCountAt:]))
	if kind != leafPage && (kind != branchPage || count == 0) {
		return nil, nil, errors.New("is neither a branch nor a leaf")
	}
	for i := range count {
		element := page[pageHeadSize+i*elementSize:]
		word := func(n int) int { return int(native.Uint32(element[4*n:])) }
		var key []byte
		var child uint64
		if kind == branchPage {
			offset, keySize := word(0), word(1)
			key = element[offset:][:keySize]
			child = native.Uint64(element[8:])
		} else {
			flags, offset, keySize := word(0), word(1), word(2)
			key = element[offset:][:keySize]
			if flags&bucketElement != 0 {
				child = native.Uint64(element[offset+keySize:])
			}
		}
		keys = append(keys, key)
		children = append(children, child)
	}
	return keys, children, nil
}
