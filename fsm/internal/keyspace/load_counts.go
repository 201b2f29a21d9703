package keyspace

import (
	"slices"
	"sync"
)

// A deadlineCount is how many entries have one deadline. A list of them is in order, without repeats.
type deadlineCount struct {
	at    Deadline
	count uint32
}

func appendCount(list []deadlineCount, c deadlineCount) []deadlineCount {
	if last := len(list) - 1; last >= 0 && list[last].at == c.at {
		list[last].count += c.count
		return list
	}
	return append(list, c)
}

func countDeadlines(deadlines []Deadline) (list []deadlineCount) {
	slices.Sort(deadlines)
	for _, d := range deadlines {
		list = appendCount(list, deadlineCount{d, 1})
	}
	return list
}

// mergeCounts adds lists together, and lets go of them. It is a merge sort whose halves run at once.
func mergeCounts(lists [][]deadlineCount) (merged []deadlineCount) {
	switch len(lists) {
	case 0:
		return nil
	case 1:
		merged, lists[0] = lists[0], nil
		return merged
	}
	var a, b []deadlineCount
	var halves sync.WaitGroup
	halves.Go(func() { a = mergeCounts(lists[:len(lists)/2]) })
	b = mergeCounts(lists[len(lists)/2:])
	halves.Wait()
	merged = make([]deadlineCount, 0, len(a)+len(b))
	for len(a) > 0 || len(b) > 0 {
		if len(b) == 0 || len(a) > 0 && a[0].at <= b[0].at {
			merged, a = appendCount(merged, a[0]), a[1:]
		} else {
			merged, b = appendCount(merged, b[0]), b[1:]
		}
	}
	return merged
}

func loadCounts(list []deadlineCount) deadlineCounts {
	var leaves []countsNode
	for part := range slices.Chunk(list, maxCountsWidth*loadedFill/100) {
		deadlines, counts := make([]Deadline, len(part)), make([]uint32, len(part))
		for i, c := range part {
			deadlines[i], counts[i] = c.at, c.count
		}
		leaves = append(leaves, countsLeaf(deadlines, counts, 0))
	}
	return deadlineCounts{rootOver(leaves, maxCountsWidth, countsBranch)}
}
