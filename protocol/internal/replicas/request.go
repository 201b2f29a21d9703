package replicas

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/rdb"
)

var (
	errNotAttached = errors.New("ERR REPLCONF ACK and GETACK are only for the link that SYNC or PSYNC opens")
	errNotABit     = errors.New("ERR value is out of range, value must between 0 and 1")
	errUnnamed     = errors.New("the replica seems to be older than Redis 8.0, and would delete its data for a snapshot that it cannot read: " +
		"name its release in the node's replica-version")
)

// A Request is what a connection has asked for, by REPLCONF and then by SYNC or PSYNC.
type Request struct {
	// PSync says that the replica counts offsets, and acknowledges them every second.
	PSync bool
	// ID is the replication ID of the data that the replica has now. It is empty unless PSYNC named one, as does
	// a Redis that has been a master or a replica.
	ID string

	port   int64       // on which the replica listens; 0 if it has not said
	valkey rdb.Release // the zero Release unless the replica has announced a version, as only Valkey does

	takesMark       bool // its snapshot may end with a mark, and have no length
	knowsPSync2     bool // as does Redis since 4.0
	knowsRDBChannel bool // as does Redis since 8.0, unless repl-rdb-channel is off

	snapshotOnly                  bool
	withoutKeys, withoutFunctions bool
}

// Configure applies the arguments of REPLCONF.
func (r *Request) Configure(args []string) error {
	if len(args)%2 != 0 {
		return command.ErrSyntax
	}
	for pair := range slices.Chunk(args, 2) {
		if err := r.set(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Request) set(option, value string) (err error) {
	switch command.Keyword(option) {
	case "LISTENING-PORT":
		r.port, err = parsePort(value)
	case "CAPA":
		r.noteCapability(value)
	case "VERSION":
		r.valkey, err = parseValkey(value)
	case "RDB-ONLY":
		r.snapshotOnly, err = parseBit(value)
	case "RDB-FILTER-ONLY":
		err = r.filter(value)
	case "RDB-NO-COMPRESS", "RDB-NO-CHECKSUM": // a reader that asks for these can do without them
		_, err = parseBit(value)
	case "IP-ADDRESS": // it is for leading clients to the replica, which a node never does
	case "ACK", "GETACK":
		err = errNotAttached
	default:
		err = fmt.Errorf("ERR Unrecognized REPLCONF option: %.128s", option)
	}
	return err
}

// noteCapability ignores those that it does not know, as any master does.
func (r *Request) noteCapability(name string) {
	switch command.Keyword(name) {
	case "EOF":
		r.takesMark = true
	case "PSYNC2":
		r.knowsPSync2 = true
	case "RDB-CHANNEL-REPL":
		r.knowsRDBChannel = true
	}
}

// filter keeps in the snapshot only what a list of words names.
func (r *Request) filter(kept string) error {
	r.withoutKeys, r.withoutFunctions = true, true
	for word := range strings.FieldsSeq(kept) {
		if command.Keyword(word) != "FUNCTIONS" {
			return fmt.Errorf("ERR Unsupported rdb-filter-only option: %.128s", word)
		}
		r.withoutFunctions = false
	}
	return nil
}

// reader returns the release for which to write, given the node's setting. If nothing names a release, that is the
// newest Redis, unless the request is from an older one that has data to lose.
//
// It would not do to send such a replica an older snapshot: it would load that, and then skip
// the commands that it does not know without dropping the link.
func (r *Request) reader(setting rdb.Release) (rdb.Release, error) {
	named := cmp.Or(r.valkey, setting)
	isOlderRedis := r.port != 0 && r.knowsPSync2 && !r.knowsRDBChannel
	if named == (rdb.Release{}) && isOlderRedis && r.ID != "" {
		return named, errUnnamed
	}
	return named.OrNewest(), nil
}

func parsePort(arg string) (int64, error) {
	port, err := command.ParseInt(arg)
	if err == nil && (port < 0 || port > math.MaxUint16) {
		return 0, errors.New("ERR the port must be from 0 to 65535")
	}
	return port, err
}

func parseBit(arg string) (bool, error) {
	n, err := command.ParseInt(arg)
	if err == nil && n != 0 && n != 1 {
		return false, errNotABit
	}
	return n == 1, err
}

// parseValkey returns the newest known release of Valkey that is not newer than a version such as "9.0.1".
func parseValkey(version string) (rdb.Release, error) {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	for _, known := range slices.Backward(rdb.Releases()) {
		if err == nil && known.Product() == rdb.Valkey && rdb.Valkey.Release(major, minor).Has(known) {
			return known, nil
		}
	}
	return rdb.Release{}, fmt.Errorf("ERR %.40q is not a version of Valkey", version)
}

// parseAck returns the offset in REPLCONF ACK, and reports false for any other command.
func parseAck(args []string) (offset int64, ok bool) {
	if len(args) < 3 || command.Keyword(args[0]) != "REPLCONF" || command.Keyword(args[1]) != "ACK" {
		return 0, false
	}
	offset, err := command.ParseInt(args[2])
	return offset, err == nil
}
