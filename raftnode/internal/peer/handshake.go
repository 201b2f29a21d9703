package peer

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/versions"
)

// A handshake is one message each way: the magic, a two-byte length, and JSON.
const magic = "TENURE-PEER-1"

// A channel is what a connection is for.
type channel string

const (
	channelProbe  channel = "probe" // only the handshake
	channelJoin   channel = "join"  // only the handshake, as a request to join
	channelFound  channel = "found" // only the handshake, as an operator's request to found a cluster
	channelRaft   channel = "raft"
	channelCalls  channel = "calls"
	channelUpload channel = "upload" // one Upload
	channelShards channel = "shards" // the calls of a node of another cluster
)

// isHandshakeOnly reports whether the channel is for those who need not be members, and so carries nothing more.
func (c channel) isHandshakeOnly() bool {
	return c == channelProbe || c == channelJoin || c == channelFound
}

type hello struct {
	Channel channel `json:"channel"`
	Cluster string  `json:"cluster"`
	From    ID      `json:"from"`
	To      ID      `json:"to"`
	Addr    string  `json:"addr,omitempty"`   // the peer port of a node that joins, is pinned, or calls another shard
	Upload  string  `json:"upload,omitempty"` // its name, on that channel
	Listing Listing `json:"listing,omitzero"`
	Boot    uint64  `json:"boot,omitempty"` // the sender's [Config.Boot], or 0 from an earlier release
	// Bindings are those of the connections that the sender asks the receiver to vouch for.
	Bindings []binding `json:"bindings,omitempty"`

	Founding Founding `json:"founding,omitzero"` // on that channel
}

// A Listing tells a member at which address the sender's log has it. It is zero if that log does not list the member.
type Listing struct {
	Addr      string `json:"addr"`
	LastIndex uint64 `json:"last_index"` // of that log
}

type welcome struct {
	Greeting
	Refusal string  `json:"refusal,omitempty"`
	Listing Listing `json:"listing,omitzero"`
	Boot    uint64  `json:"boot,omitempty"` // as in hello
}

// A Greeting is what a node tells anyone who connects.
type Greeting struct {
	ID      ID     `json:"id"`
	Cluster string `json:"cluster"`
	// Addr is where the node says that its peer port is. A Pinned node also tells that to every node
	// that it dials, as they may know no other way to it.
	Addr   string `json:"addr,omitempty"`
	Pinned bool   `json:"-"`
	// Empty is true while the node has no log and no snapshot.
	Empty bool `json:"empty"`
	// Objection is why an empty node must not be part of a new cluster, if it must not.
	Objection string `json:"objection,omitempty"`
	// Members has the addresses in the log of a node that is not empty, by name.
	Members map[string]string `json:"members,omitempty"`
	// Names are those in its list of peers, in order.
	Names []string `json:"names"`
	// Joining is the cluster that it has asked to join, if any.
	Joining string `json:"joining,omitempty"`
	// Version is the highest cluster version that it supports, or 0 for the first.
	Version versions.Version `json:"version,omitempty"`
	// Uploads names the uploads that it takes. The Network fills it in.
	Uploads []string `json:"uploads,omitempty"`
	// Vouched are those of the caller's bindings whose connections it holds. The Network fills it in.
	Vouched []binding `json:"vouched,omitempty"`
}

// A RefusedError reports that another node answered than the one that was called.
type RefusedError struct {
	By     Greeting
	Addr   string // at which it did
	Reason string
}

func (e *RefusedError) Error() string { return "refused: " + e.Reason }

// refusal returns why a node must not accept h, or "". An empty node accepts any
// cluster that calls it by its exact ID, which shows that it was made a member.
func refusal(self Greeting, h hello) string {
	switch {
	case h.Channel.isHandshakeOnly():
		return ""
	case h.Channel != channelRaft && h.Channel != channelCalls && h.Channel != channelUpload:
		return fmt.Sprintf("%s has no channel %q", self.ID, h.Channel)
	case h.Channel == channelUpload && !slices.Contains(self.Uploads, h.Upload):
		return fmt.Sprintf("%s takes no upload %q", self.ID, h.Upload)
	case h.Cluster == "" || h.Cluster != self.Cluster && !self.Empty:
		return fmt.Sprintf("%s belongs to another cluster (%s, not %s)", self.ID, self.Cluster, h.Cluster)
	case h.To != self.ID:
		return fmt.Sprintf("this is %s, not %s", self.ID, h.To)
	}
	return ""
}

func send[M hello | welcome](w io.Writer, message M) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > math.MaxUint16 {
		return fmt.Errorf("a handshake of %d bytes is too long", len(body))
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint16([]byte(magic), uint16(len(body))), body...))
	return err
}

func receive[M hello | welcome](r io.Reader) (message M, err error) {
	head := make([]byte, len(magic)+2)
	if _, err := io.ReadFull(r, head); err != nil {
		return message, fmt.Errorf("no handshake: %w", err)
	}
	if string(head[:len(magic)]) != magic {
		return message, errors.New("not the peer port of a Tenure node")
	}
	body := make([]byte, binary.BigEndian.Uint16(head[len(magic):]))
	if _, err := io.ReadFull(r, body); err != nil {
		return message, fmt.Errorf("no handshake: %w", err)
	}
	return message, json.Unmarshal(body, &message)
}
