package persistence

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"time"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal appends a checksum to payload.
func seal(payload []byte) []byte {
	return binary.BigEndian.AppendUint32(payload, crc32.Checksum(payload, castagnoli))
}

// unseal verifies and removes the checksum that seal appended.
func unseal(sealed []byte) ([]byte, error) {
	n := len(sealed) - crc32.Size
	if n < 0 || crc32.Checksum(sealed[:n], castagnoli) != binary.BigEndian.Uint32(sealed[n:]) {
		return nil, errors.New("it fails its checksum")
	}
	return sealed[:n], nil
}

// A record is a small, sealed JSON value, stored beside the log.
type record interface {
	Identity | vote
	key() string
}

func writeRecord[R record](s *Store, r R) error {
	payload, err := json.Marshal(r)
	if err != nil {
		return err
	}
	defer s.writeTimes.note(time.Now(), len(payload))
	return s.bolt.Set([]byte(r.key()), seal(payload))
}

func readRecord[R record](get func(key []byte) ([]byte, error)) (r R, err error) {
	data, err := get([]byte(r.key()))
	if err == nil {
		data, err = unseal(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, fmt.Errorf("the %s record in %s: %w", r.key(), logFile, err)
	}
	return r, nil
}
