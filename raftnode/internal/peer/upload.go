package peer

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// MinUpload is the size of a payload from which an Upload is worth its connection.
	MinUpload = 2 << 20
	// maxUpload is above any entry that the limits allow.
	maxUpload = math.MaxInt32
	// uploadTimeout frees the memory of a payload that stops arriving.
	uploadTimeout = time.Minute
)

// ErrNoUpload reports a peer whose release lacks an Upload. Nothing was sent.
var ErrNoUpload = errors.New("the peer does not take this upload")

// An Upload is a call that takes an A and a large payload, and answers with an R.
//
// It has a connection to itself, and the payload goes from the caller's memory to one
// buffer of the right size. A Method would copy it three times, and keep the buffers.
type Upload[A, R any] struct {
	Name string
}

// An uploadHead comes before the payload's bytes.
type uploadHead[A any] struct {
	Args A
	Size uint32
}

// Handle makes n answer the upload with serve, in place of any earlier handler. The payload
// is serve's to keep. If it fails, the caller sees the connection close.
func (u Upload[A, R]) Handle(n *Network, serve func(args A, payload []byte) (R, error)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.uploads[u.Name] = func(c *conn) error {
		args, payload, err := receiveUpload[A](c)
		if err != nil {
			return err
		}
		result, err := serve(args, payload)
		if err != nil {
			return err
		}
		return gob.NewEncoder(c).Encode(result)
	}
}

func receiveUpload[A any](c *conn) (args A, payload []byte, err error) {
	_ = c.SetReadDeadline(time.Now().Add(uploadTimeout))
	r := bufio.NewReader(c) // gob reads ahead from any other kind of reader
	var head uploadHead[A]
	if err := gob.NewDecoder(r).Decode(&head); err != nil {
		return args, nil, err
	}
	if head.Size > maxUpload {
		return args, nil, fmt.Errorf("a payload of %d bytes is too large", head.Size)
	}
	payload = make([]byte, head.Size)
	_, err = io.ReadFull(r, payload)
	return head.Args, payload, err
}

// Call sends the upload to a peer, and waits for the answer.
func (u Upload[A, R]) Call(ctx context.Context, n *Network, to Endpoint, args A, payload []byte) (result R, err error) {
	if len(payload) > maxUpload {
		return result, fmt.Errorf("%w: a payload of %d bytes is too large", ErrUnsent, len(payload))
	}
	c, _, err := n.dial(ctx, to, hello{Channel: channelUpload, Upload: u.Name})
	refused, ok := errors.AsType[*RefusedError](err)
	if ok && !slices.Contains(refused.By.Uploads, u.Name) {
		err = ErrNoUpload
	}
	if err != nil {
		return result, fmt.Errorf("%w: %w", ErrUnsent, err)
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()

	if err := gob.NewEncoder(c).Encode(uploadHead[A]{args, uint32(len(payload))}); err != nil {
		return result, err
	}
	if _, err := c.Write(payload); err != nil {
		return result, err
	}
	err = gob.NewDecoder(c).Decode(&result)
	return result, err
}

// uploadNames lists the uploads that have a handler.
func (n *Network) uploadNames() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Keys(n.uploads))
}

func (n *Network) serveUpload(c *conn, name string) {
	n.mu.Lock()
	serve := n.uploads[name]
	n.mu.Unlock()
	if err := serve(c); err != nil {
		n.cfg.Logger.Debug("an upload failed", "upload", name, "from", c.RemoteAddr(), "err", err)
	}
}
