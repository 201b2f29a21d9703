package importer

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// These, and an unfitError, concern one key. Any other error ends the import.
var (
	errVanished = errors.New("the key is gone from the source")
	errChanged  = errors.New("the key must be copied again from the start")
)

// An unfitError says why a key cannot be copied.
type unfitError string

func (e unfitError) Error() string { return string(e) }

const errForbidden unfitError = "the source's user may not read it"

// sourceRights are the ACL rules that the source's user needs.
const sourceRights = "+@read +info +time +select +multi +exec"

func sourceError(err error) error {
	if redis.IsPermissionError(err) {
		return fmt.Errorf("the source: %w. Its user needs %s", err, sourceRights)
	}
	return fmt.Errorf("the source: %w", err)
}

func targetError(err error) error { return fmt.Errorf("the target: %w", err) }

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

// showsChange reports whether a read failed because its key is no longer what it was.
func showsChange(err error) bool {
	return isWrongType(err) || redis.HasErrorPrefix(err, "NOGROUP") || redis.HasErrorPrefix(err, "no such key")
}

// failure returns the first error among the commands of a pipeline that is not expected. It
// prefers a refusal to the EXECABORT that follows from it, which does not name the cause.
func failure(cmds []redis.Cmder, expected func(error) bool) (aborted error) {
	for _, cmd := range cmds {
		switch err := cmd.Err(); {
		case err == nil || expected != nil && expected(err):
		case redis.IsExecAbortError(err):
			aborted = err
		default:
			return err
		}
	}
	return aborted
}

func concernsOneKey(err error) bool {
	_, unfit := errors.AsType[unfitError](err)
	return unfit || errors.Is(err, errVanished) || errors.Is(err, errChanged)
}
