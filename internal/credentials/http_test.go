package credentials

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAnHTTPClientsExpiredCertificateIsNamedInTheLog(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "ada"}, NotAfter: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)}
	expired, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	server := httptest.NewUnstartedServer(nil)
	server.Config.ConnState = LogExpiredClients(slog.New(slog.NewTextHandler(&log, nil)))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.StartTLS()

	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	conn, err := tls.Dial("tcp", server.Listener.Addr().String(), &tls.Config{
		RootCAs: trusted, Certificates: []tls.Certificate{{Certificate: [][]byte{expired}, PrivateKey: private}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.ReadAll(conn); err == nil {
		t.Error("the certificate was accepted")
	}
	server.Close() // it waits for the connection's goroutine
	if !strings.Contains(log.String(), "CN=ada") || !strings.Contains(log.String(), "expired at 2020-01-02") {
		t.Errorf("the log has %q", log.String())
	}
}
