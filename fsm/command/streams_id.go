package command

import (
	"math"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

type streamID = keyspace.StreamID

const (
	errStreamID   replyError = "ERR Invalid stream ID specified as stream command argument"
	errRangeStart replyError = "ERR invalid start ID for the interval"
	errRangeEnd   replyError = "ERR invalid end ID for the interval"

	longestStreamID = 127
)

// parseID reads "ms-seq", or "ms", which stands for "ms-0".
func parseID(text string) (streamID, error) { return parsePartialID(text, 0) }

// parseIDs reads a list of IDs.
func parseIDs(texts Args) (ids []streamID, err error) {
	ids = make([]streamID, len(texts))
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = parseID(texts[i])
	}
	return ids, err
}

// parsePartialID reads "ms-seq", or "ms", which then gets the sequence number seq. As in Redis, a zero
// byte ends the text.
func parsePartialID(text string, seq uint64) (streamID, error) {
	msText, seqText, whole := strings.Cut(excerpt(text, longestStreamID), "-")
	ms, ok := parseIDPart(msText)
	if ok && whole {
		seq, ok = parseIDPart(seqText)
	}
	if !ok || len(text) > longestStreamID {
		return streamID{}, errStreamID
	}
	return streamID{Ms: ms, Seq: seq}, nil
}

// parseIDPart is as lax as Redis, which lets spaces, a plus sign and zeros come first.
func parseIDPart(text string) (uint64, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(text, " \t\n\v\f\r"), "+"), 10, 64)
	return n, err == nil
}

// parseBound is parsePartialID, with "-" for the lowest ID and "+" for the highest.
func parseBound(text string, seq uint64) (streamID, error) {
	switch text {
	case "-":
		return streamID{}, nil
	case "+":
		return keyspace.MaxStreamID(), nil
	}
	return parsePartialID(text, seq)
}

// parseStart reads the lower end of a range, which "(" excludes. It returns the first ID within the
// range.
func parseStart(text string) (streamID, error) {
	return parseRangeEnd(text, 0, streamID.Next, errRangeStart)
}

// parseEnd reads the upper end of a range, and returns the last ID within the range.
func parseEnd(text string) (streamID, error) {
	return parseRangeEnd(text, math.MaxUint64, streamID.Previous, errRangeEnd)
}

func parseRangeEnd(text string, seq uint64, inwards func(streamID) (streamID, bool), empty error) (streamID, error) {
	rest, exclusive := strings.CutPrefix(text, "(")
	if !exclusive {
		return parseBound(text, seq)
	}
	id, err := parsePartialID(rest, seq)
	if err != nil {
		return id, err
	}
	if id, ok := inwards(id); ok {
		return id, nil
	}
	return id, empty
}
