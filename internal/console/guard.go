package console

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// browserRules go with every response. The page may load and run only its own files, no string can become
// markup or a script, and no other site may frame it or embed its files.
var browserRules = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

// guard keeps other sites from reaching the console through a visitor's browser.
//
// A request that such a site makes in its own name is refused as cross-origin. But the site could also point its own
// name at the console's address (DNS rebinding), and the browser would take the two for one origin. So the
// console answers only to names that are its own. With TLS, the browser checks that against the certificate.
func guard(hosts []string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range browserRules {
			w.Header().Set(name, value)
		}
		host := (&url.URL{Host: r.Host}).Hostname()
		if r.TLS == nil && !isOwnHost(host, hosts) {
			message := fmt.Sprintf("This console does not answer to the name %q. Use its IP address, or give that name in --console-host.", host)
			http.Error(w, message, http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isOwnHost(host string, hosts []string) bool {
	_, err := netip.ParseAddr(host)
	isHost := func(own string) bool {
		return own != "" && strings.EqualFold(strings.TrimSuffix(own, "."), strings.TrimSuffix(host, "."))
	}
	return err == nil || isHost("localhost") || slices.ContainsFunc(hosts, isHost)
}
