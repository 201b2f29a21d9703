package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// The users are a section of their own, in front of an ordinary backup. Only the tools read it: a cluster
// is sent the backup that follows. The section begins like a backup of a version that no cluster has, so a
// release that lacks it says that a newer one wrote the file.
const usersVersion = 65535

var usersHeader = wire.AppendUint([]byte{tagHeader}, usersVersion)

// firstRecord is the offset of a stream's first record, after the magic and the length of its chunk.
const firstRecord = len(magic) + 4

// maxUsersSection is several times what a cluster's users may take.
const maxUsersSection = 64 << 20

// PeekSize is how many bytes [BeginsWithUsers] needs.
const PeekSize = firstRecord + 4

// BeginsWithUsers reports whether a file with that start has the section of users.
func BeginsWithUsers(start []byte) bool {
	return bytes.HasPrefix(start, []byte(magic)) && bytes.HasPrefix(start[min(len(start), firstRecord):], usersHeader)
}

// WriteUsers writes the section of users. A backup must follow it.
func WriteUsers(w io.Writer, users *acl.Users) error {
	stream, err := beginStream(w)
	if err != nil {
		return err
	}
	stream.Record(usersHeader)
	users.Encode(stream)
	return stream.Close()
}

// ReadUsers reads the section of users from a file that [BeginsWithUsers], and not a byte more.
func ReadUsers(from io.Reader, words acl.Vocabulary) (*acl.Users, error) {
	if _, err := io.CopyN(io.Discard, from, int64(len(magic))); err != nil {
		return nil, err
	}
	stream := wire.NewChunkReader(io.LimitReader(from, maxUsersSection))
	header := stream.Expect()
	_, _ = header.Byte(), header.Uint() // BeginsWithUsers has seen these
	users, err := acl.Decode(stream, words)
	if err != nil {
		return nil, fmt.Errorf("its users: %w", err)
	}
	_, err = stream.Next()
	switch {
	case err == nil:
		return nil, errors.New("its users are followed by a record of an unknown kind")
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("its users: %w", err)
	}
	return users, nil
}
