package command

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/versions"
)

// ErrNewerRelease reports an entry, a snapshot or a backup that this release cannot read.
var ErrNewerRelease = errors.New("written by a newer release of Tenure")

// CheckVersion fails if the call, or one within it, is newer than a cluster version. Such
// a call must stay out of the log: an older node would stop at it. The error is the reply.
func (c Call) CheckVersion(version versions.Version) error {
	if c.Spec.Since > version {
		return fmt.Errorf("ERR '%s' needs cluster version %d: upgrade every node first", c.Spec.Name, c.Spec.Since)
	}
	if c.Body != nil {
		for _, inner := range c.Body.Calls {
			if err := inner.CheckVersion(version); err != nil {
				return err
			}
		}
	}
	return nil
}
