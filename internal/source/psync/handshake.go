package psync

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/source"
)

// valkeyVersion is the release of Valkey whose snapshots Tenure reads. Valkey 9 sends no deadlines of
// fields to a replica that claims less, and drops it instead.
const valkeyVersion = "9.0.0"

// idLength is the length of a replication ID, and of the mark that ends a snapshot of unknown size.
const idLength = 40

// errDropped means that a server that had answered closed the connection when it was asked for its stream.
var errDropped = errors.New("it closed the connection in place of an answer")

// A handshake is the exchange that makes a connection that of a replica.
type handshake struct {
	out *socket
	in  *bufio.Reader
}

func (h handshake) ask(args ...string) (string, error) {
	if err := h.out.write(encode(args...)); err != nil {
		return "", err
	}
	return readStatus(h.in)
}

// logIn returns once the server has answered, and has accepted the credentials.
func (h handshake) logIn(o redis.Options) error {
	if o.Password != "" || o.Username != "" {
		// The form with a user also works on a server without a password, as go-redis's login does.
		if _, err := h.ask("AUTH", cmp.Or(o.Username, "default"), o.Password); err != nil {
			return fmt.Errorf("logging in: %w", withoutQuote(err))
		}
	}
	_, err := h.ask("PING")
	if rediserr.KindOf(err).Denied() {
		return nil
	}
	return classifyReply(err)
}

// withoutQuote drops the text of a reply that repeats its command, because that has a password.
func withoutQuote(err error) error {
	if rediserr.KindOf(err) == rediserr.UnknownCommand {
		return rediserr.Reply("ERR unknown command 'AUTH'")
	}
	return classifyReply(err)
}

// classifyReply marks an error reply that may pass. The errors of a socket are already marked.
func classifyReply(err error) error {
	if _, isReply := errors.AsType[rediserr.Reply](err); isReply {
		return source.Classify(err)
	}
	return err
}

// requestStream asks for the writes after a position. It returns the position at which the stream
// begins, and whether a snapshot comes first.
func (h handshake) requestStream(master source.Master, after Position) (start Position, fullCopy bool, err error) {
	if _, err := h.ask("REPLCONF", "capa", "eof", "capa", "psync2"); err != nil {
		return start, false, explainRefusal("REPLCONF", err) // without REPLCONF, there would be no ACK
	}
	// Tenure never resumes a stream, and sends less to what looks like Valkey, or like an old Redis that has data.
	if master.IsTenure {
		after = Position{}
	} else if _, err := h.ask("REPLCONF", "version", valkeyVersion); rediserr.KindOf(err) == rediserr.NoReply { // Redis lacks this option
		return start, false, explainRefusal("REPLCONF", err)
	}
	request := []string{"PSYNC", "?", "-1"}
	if after.ID != "" {
		request = []string{"PSYNC", after.ID, strconv.FormatInt(after.Offset+1, 10)}
	}
	answer, err := h.ask(request...)
	if err != nil {
		return start, false, explainRefusal("PSYNC", err)
	}
	return parseAnswer(answer, after)
}

func explainRefusal(command string, err error) error {
	err = classifyReply(err)
	switch {
	case errors.Is(err, errClosed):
		return errDropped
	case rediserr.KindOf(err) == rediserr.NoReply, source.IsUnavailable(err), source.IsWrongLogin(err):
		return err
	}
	return fmt.Errorf("%w: its answer to %s was: %w", ErrRefused, command, err)
}

func parseAnswer(answer string, after Position) (start Position, fullCopy bool, err error) {
	words := strings.Split(answer, " ")
	hasID := len(words) > 1 && len(words[1]) == idLength
	switch {
	case words[0] == "+CONTINUE" && after.ID != "" && (hasID || len(words) == 1):
		if hasID {
			after.ID = words[1]
		}
		return after, false, nil
	case words[0] == "+FULLRESYNC" && hasID && len(words) == 3:
		offset, err := strconv.ParseInt(words[2], 10, 64)
		if err == nil && offset >= 0 {
			return Position{ID: words[1], Offset: offset}, true, nil
		}
	}
	return start, false, fmt.Errorf("%w: %w", ErrRefused, protocolError{answer, "+FULLRESYNC or +CONTINUE"})
}
