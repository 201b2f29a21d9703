package psync

import (
	"errors"
	"fmt"
)

var (
	// ErrRefused means that the server answers, but will not have this client as a replica. Managed
	// services often do that.
	ErrRefused = errors.New("it refuses PSYNC")
	// ErrNeedsCopy means that the stream has a write which only a new copy of the whole source can bring over.
	ErrNeedsCopy = errors.New("the copy must begin again")
)

// A protocolError says that the server has sent what no master sends.
type protocolError struct{ got, want string }

func (e protocolError) Error() string {
	return fmt.Sprintf("it sent %.40q in place of %s", e.got, e.want)
}
