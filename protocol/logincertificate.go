package protocol

import (
	"crypto/x509"
	"encoding/asn1"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/reply"
)

var errCertificateUnsure = reply.ClusterDown.Errorf("not applied: the certificate's user is not one that this node knows, and it has no leader to ask")

var commonNameType = asn1.ObjectIdentifier{2, 5, 4, 3}

// commonName returns the first CN of a certificate's subject, as Redis does, or "". The certificate may be nil.
// Its field CommonName would give the last.
func commonName(certificate *x509.Certificate) string {
	if certificate == nil {
		return ""
	}
	for _, attribute := range certificate.Subject.Names {
		if name, isText := attribute.Value.(string); isText && attribute.Type.Equal(commonNameType) {
			return name
		}
	}
	return ""
}

// present begins the login by a certificate that TLS has verified, if there is one.
func (l *login) present(certificate *x509.Certificate) {
	l.pending = commonName(certificate)
	l.retryCertificate()
}

// retryCertificate decides a pending login, if that needs no more than a short wait.
func (l *login) retryCertificate() {
	if l.pending != "" {
		l.decideCertificate(l.users.catchUp())
	}
}

// decideCertificate logs the connection in as the pending user. As in Redis, it stays as it is if that user is
// unknown or off. Only a copy of the users that is up to date can say so.
func (l *login) decideCertificate(upToDate bool) {
	u := l.users.accept(l.pending, credential{byNode: true})
	switch {
	case u != nil && upToDate:
		l.set(u.ID, u.Name, nil)
	case u != nil:
		l.set(u.ID, u.Name, &credential{byNode: true})
	case upToDate:
		l.users.denials.add(&acl.Denial{User: l.pending, Reason: byCertificate}, false, l.client)
		l.pending = ""
	}
	l.profile.publish(l.client.lastCommand())
}

// awaitCertificate waits for a leader to decide a pending login. A call that needs no leader goes ahead without,
// if the connection may make calls as it is.
func (a *authorizer) awaitCertificate(needsLeader bool) error {
	if a.login.pending == "" || !needsLeader && !a.login.isRequired() {
		return nil
	}
	if a.syncOnce() != nil {
		return errCertificateUnsure
	}
	a.pipeline.flush()
	a.login.decideCertificate(true)
	return nil
}

// certificateUserParameter returns the parameter tls-auth-clients-user.
func certificateUserParameter(byCommonName bool) parameter {
	if byCommonName {
		return fixedKeyword("CN")
	}
	return fixedKeyword("off")
}
