package persistence

import (
	"encoding/json"
	"fmt"
	"time"
)

// A record is a small value that raft.db holds beside the log, as JSON followed by a checksum. There
// are two: the Identity and the vote.
type record interface{ key() string }

// A recordWriter stores records, and times each write.
type recordWriter struct {
	bolt  *boltFile
	times *writeTimes
}

func (w recordWriter) write(r record) error {
	payload, err := json.Marshal(r)
	if err != nil {
		return err
	}
	defer w.times.add(time.Now(), len(payload))
	return w.bolt.Set([]byte(r.key()), appendChecksum(payload))
}

func readRecord[R record](get func(key []byte) ([]byte, error)) (r R, err error) {
	data, err := get([]byte(r.key()))
	if err == nil {
		data, err = stripChecksum(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, fmt.Errorf("the %s record in %s: %w", r.key(), logFile, err)
	}
	return r, nil
}
