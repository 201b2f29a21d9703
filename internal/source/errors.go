package source

import (
	"context"
	"crypto/tls"
	"errors"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// An UnavailableError is a failure that may pass by itself, such as a broken link, a server that is
// loading, or a failover in progress. Trying again is useless after any other error of this package.
type UnavailableError struct{ Cause error }

func (e *UnavailableError) Error() string { return e.Cause.Error() }
func (e *UnavailableError) Unwrap() error { return e.Cause }

// An AskError says which server failed to answer a command, or answered with an error.
type AskError struct {
	Addr  string
	Cause error
}

func (e *AskError) Error() string { return "asking " + e.Addr + ": " + e.Cause.Error() }
func (e *AskError) Unwrap() error { return e.Cause }

// IsUnavailable reports whether err is, or wraps, an [*UnavailableError].
func IsUnavailable(err error) bool {
	_, ok := errors.AsType[*UnavailableError](err)
	return ok
}

// IsWrongLogin reports whether err says that a server wants other credentials.
func IsWrongLogin(err error) bool {
	kind := rediserr.KindOf(err)
	return kind == rediserr.NoAuth || kind == rediserr.WrongPass
}

// Classify takes the error of a connection or of a command, and wraps it in an [*UnavailableError] if
// it may pass by itself.
func Classify(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	kind := rediserr.KindOf(err)
	if untrusted || errors.Is(err, context.Canceled) || kind != rediserr.NoReply && kind != rediserr.Unavailable {
		return err
	}
	return &UnavailableError{err}
}
