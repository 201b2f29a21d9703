package console

import (
	"crypto/tls"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

// answer returns what a console says to a request. Its node has stopped.
func answer(r *http.Request) *httptest.ResponseRecorder {
	link, w := NewLink(), httptest.NewRecorder()
	link.Close()
	NewServer(Config{Link: link, Hosts: []string{"db1.example", ""}, Logger: slog.New(slog.DiscardHandler)}).Handler.ServeHTTP(w, r)
	return w
}

func TestItAnswersOnlyToItsOwnNames(t *testing.T) {
	for host, own := range map[string]bool{
		"localhost:6390": true, "LOCALHOST.": true, "127.0.0.1:6390": true, "[::1]:6390": true, "db1.example": true, "DB1.example.:80": true,
		"other.example:6390": false, "localhost.other.example": false, "127.0.0.1.other.example": false, "x.db1.example": false, "": false,
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Host = host
		if w := answer(r); (w.Code == http.StatusOK) != own || !own && !strings.Contains(w.Body.String(), "--console-host") {
			t.Errorf("for the host %q it answers %d %s", host, w.Code, w.Body)
		}
		r.TLS = new(tls.ConnectionState)
		if w := answer(r); w.Code != http.StatusOK {
			t.Errorf("with TLS, for the host %q it answers %d", host, w.Code)
		}
	}
}

func TestItRefusesTheRequestsOfOtherOrigins(t *testing.T) {
	for header, want := range map[[2]string]int{
		{"Sec-Fetch-Site", "cross-site"}:    http.StatusForbidden,
		{"Sec-Fetch-Site", "same-site"}:     http.StatusForbidden,
		{"Origin", "http://localhost:8080"}: http.StatusForbidden,
		{"Origin", "null"}:                  http.StatusForbidden,
		{"Sec-Fetch-Site", "same-origin"}:   http.StatusOK,
		{"Origin", "http://localhost:6390"}: http.StatusOK,
	} {
		r := httptest.NewRequest(http.MethodPost, "http://localhost:6390/api/logout", nil)
		r.Header.Set(header[0], header[1])
		w := answer(r)
		if w.Code != want || !strings.Contains(w.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'") {
			t.Errorf("with %q it answers %d and the headers %v, want %d", header, w.Code, w.Header(), want)
		}
	}
}

func TestBadRequests(t *testing.T) {
	for _, c := range []struct {
		method, route, body string
		status              int
		says                string
	}{
		{"POST", "keys", `{}`, http.StatusUnauthorized, "Log in"},
		{"POST", "keys", `{"db":"one"}`, http.StatusBadRequest, "db"},
		{"POST", "keys", `{"pattern":"` + strings.Repeat("*", maxBodyBytes) + `"}`, http.StatusBadRequest, "too large"},
		{"POST", "login", `{"password":"` + strings.Repeat("p", maxCredential+1) + `"}`, http.StatusUnauthorized, "wrong"},
		{"POST", "login", ``, http.StatusServiceUnavailable, "did not answer"},
		{"GET", "cluster", ``, http.StatusNotFound, ""},
	} {
		w := answer(httptest.NewRequest(c.method, "http://localhost/api/"+c.route, strings.NewReader(c.body)))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.says) {
			t.Errorf("%s %s %.20s: got %d %s, want %d and %q", c.method, c.route, c.body, w.Code, w.Body, c.status, c.says)
		}
	}
}

func TestThePageNamesNoOtherHost(t *testing.T) {
	url := regexp.MustCompile(`https?://[a-z0-9][^\s"'<)]*`)
	err := fs.WalkDir(assets, ".", func(path string, _ fs.DirEntry, err error) error {
		text, _ := assets.ReadFile(path) // a directory has none
		for _, found := range url.FindAllString(string(text), -1) {
			if found != "http://www.w3.org/2000/svg" { // the name of a namespace, which nothing fetches
				t.Errorf("%s names %s", path, found)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
