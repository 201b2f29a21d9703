package importer

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
)

// These errors, and a skipError, affect only one key. Any other error ends the import.
var (
	errVanished = errors.New("the key is gone from the source")
	errChanged  = errors.New("the key must be copied again from the start")
)

// A skipError says why a key cannot be copied. The import reports the key, and goes on.
type skipError string

func (e skipError) Error() string { return string(e) }

const errForbidden skipError = "the source's user may not read it"

// sourceRights are the ACL rules that the source's user needs.
const sourceRights = "+@read +info +time +select +multi +exec"

func sourceError(err error) error {
	switch kind := rediserr.KindOf(err); {
	case kind.Denied():
		return fmt.Errorf("the source: %w. Its user needs %s", err, sourceRights)
	case kind == rediserr.Redirected:
		return fmt.Errorf("the source: %w: %w", err, errMastersChanged)
	}
	return fmt.Errorf("the source: %w", err)
}

func targetError(err error) error { return fmt.Errorf("the target: %w", topology.ExplainMoved(err)) }

// isForbiddenKey reports whether the source's user may not access a key. SCAN lists such keys too.
func isForbiddenKey(err error) bool { return rediserr.KindOf(err) == rediserr.KeyDenied }

// keyChanged reports whether a read failed because its key has been changed or deleted since the probe.
func keyChanged(err error) bool {
	kind := rediserr.KindOf(err)
	return kind == rediserr.WrongType || kind == rediserr.NoGroup || kind == rediserr.NoSuchKey
}

// firstError returns the first error among a pipeline's commands, ignoring those that expected accepts.
// expected may be nil. EXECABORT is returned only if there is no other error, because it does not say
// why the transaction was discarded.
func firstError[C redis.Cmder](cmds []C, expected func(error) bool) error {
	var aborted error
	for _, cmd := range cmds {
		err := cmd.Err()
		switch {
		case err == nil || expected != nil && expected(err):
		case rediserr.KindOf(err) == rediserr.ExecAbort:
			aborted = err
		default:
			return err
		}
	}
	return aborted
}

func affectsOneKey(err error) bool {
	_, skipped := errors.AsType[skipError](err)
	return skipped || errors.Is(err, errVanished) || errors.Is(err, errChanged)
}
