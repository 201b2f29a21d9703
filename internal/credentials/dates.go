package credentials

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// longestNotice is how long before its end a certificate is warned of. A short-lived one is warned of in the
	// last quarter of its life, as automatic renewal usually comes with a third left.
	longestNotice = 14 * 24 * time.Hour
	// maxSubject is how many characters of a subject are shown. A stranger can send one of any length.
	maxSubject = 200
)

// A Certificate is what an operator needs to know of one.
type Certificate struct {
	Subject string `json:"subject"`
	// Fingerprint is the start of its SHA-256 hash.
	Fingerprint string    `json:"fingerprint"`
	NotBefore   time.Time `json:"not_before"`
	NotAfter    time.Time `json:"not_after"`
}

func describe(cert *x509.Certificate) Certificate {
	subject := cert.Subject.String()
	if subject == "" && len(cert.DNSNames) > 0 {
		subject = cert.DNSNames[0]
	}
	hash := sha256.Sum256(cert.Raw)
	return Certificate{fmt.Sprintf("%.*s", maxSubject, subject), fmt.Sprintf("%X", hash[:4]), cert.NotBefore, cert.NotAfter}
}

func (c Certificate) String() string { return fmt.Sprintf("%q (%s)", c.Subject, c.Fingerprint) }

func (c Certificate) validAt(now time.Time) bool {
	return !now.Before(c.NotBefore) && !now.After(c.NotAfter)
}

func (c Certificate) endsSoon(now time.Time) bool {
	return c.NotAfter.Sub(now) < min(longestNotice, c.NotAfter.Sub(c.NotBefore)/4)
}

// dates says how the certificate stands at a time.
func (c Certificate) dates(now time.Time) string {
	verb, date := "expires at", c.NotAfter
	if now.Before(c.NotBefore) {
		verb, date = "is not valid before", c.NotBefore
	} else if now.After(c.NotAfter) {
		verb = "expired at"
	}
	return fmt.Sprintf("the certificate %s %s %s", c, verb, date.UTC().Format(time.RFC3339))
}

// CheckDates returns an error that names the first of the certificates that is expired or not yet valid.
func CheckDates(now time.Time, certs ...*x509.Certificate) error {
	for _, cert := range certs {
		if c := describe(cert); !c.validAt(now) {
			return errors.New(c.dates(now))
		}
	}
	return nil
}

func byEnd(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

func earliest(certs []*x509.Certificate) Certificate { return describe(slices.MinFunc(certs, byEnd)) }

// refusedForDates returns the certificate whose dates made a verification fail, if that is why it failed.
func refusedForDates(err error) (cert Certificate, ok bool) {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	if !ok || invalid.Reason != x509.Expired {
		return cert, false
	}
	return describe(invalid.Cert), true
}

// NameExpired returns an error that names the certificate, if a handshake failed because one is expired or
// not yet valid. Otherwise it returns nil.
func NameExpired(handshakeErr error) error {
	cert, ok := refusedForDates(handshakeErr)
	if !ok {
		return nil
	}
	return errors.New(cert.dates(time.Now()))
}

// Explain returns the result of NameExpired, or else the error as it is.
func Explain(handshakeErr error) error { return cmp.Or(NameExpired(handshakeErr), handshakeErr) }

// An ExpiryLog names a certificate once in refusalPause, and at most maxRefusals certificates in that time.
const (
	refusalPause = time.Minute
	maxRefusals  = 16
)

// An ExpiryLog logs the handshakes that fail because of the dates of the other side's certificate.
// The zero value is ready, and is safe for concurrent use.
type ExpiryLog struct {
	mu     sync.Mutex
	logged map[string]time.Time // by fingerprint
}

// Note logs a failed handshake if that is its cause. whose is "peer" or "client", and other says which.
func (l *ExpiryLog) Note(log *slog.Logger, handshakeErr error, whose, other string) {
	now := time.Now()
	cert, ok := refusedForDates(handshakeErr)
	if ok && l.isDue(cert.Fingerprint, now) {
		log.Warn("refused a "+whose+" whose certificate is expired or not yet valid", whose, other, "cause", cert.dates(now))
	}
}

func (l *ExpiryLog) isDue(fingerprint string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.logged, func(_ string, at time.Time) bool { return now.Sub(at) >= refusalPause })
	_, recent := l.logged[fingerprint]
	if recent || len(l.logged) == maxRefusals {
		return false
	}
	if l.logged == nil {
		l.logged = map[string]time.Time{}
	}
	l.logged[fingerprint] = now
	return true
}
