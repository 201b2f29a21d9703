package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
)

// A login is the credentials that flags give for a server, whose URL may have some too.
type login struct {
	// prefix is that of the flags' names.
	prefix                           string
	username, password, passwordFile string
	loginRanks
}

// loginRanks decide between the flags and the URL.
type loginRanks struct{ urlRank, usernameRank, passwordRank rank }

// rankLogin also decides between the password and its file.
func rankLogin(parsed *kong.Context, urlFlag, prefix string) loginRanks {
	return loginRanks{
		urlRank:      rankOf(parsed, urlFlag),
		usernameRank: rankOf(parsed, prefix+"username"),
		passwordRank: keepBest(parsed, prefix+"password", prefix+"password-file"),
	}
}

// addTo completes the options that came from the URL. Between equals, the flag names the user
// and the URL gives the password.
func (l login) addTo(ctx context.Context, o *redis.Options) (err error) {
	if l.username != "" && (o.Username == "" || l.usernameRank <= l.urlRank) {
		o.Username = l.username
	}
	if o.Password == "" || l.passwordRank < l.urlRank {
		o.Password, err = untilInterrupted(ctx, func() (string, error) {
			return readSecret(l.prefix+"password", l.password, l.passwordFile)
		})
	}
	// For want of a password, go-redis would not log in at all, and so act as the default user.
	o.AuthEmptyPassword = o.Username != "default"
	return err
}

// A noPasswordError says that a server refused a connection that gave no password. It does not
// name the user, as the word in redis://WORD@HOST may have been meant as a password.
type noPasswordError struct {
	addr    string
	forUser bool
	prefix  string // of the flags that would give one
}

func (e *noPasswordError) Error() string {
	lack := "wants a password"
	if e.forUser {
		lack += " for that user, or has no such user"
	}
	variable := "TENURE_" + strings.ToUpper(strings.ReplaceAll(e.prefix, "-", "_")) + "PASSWORD"
	return fmt.Sprintf("%s %s: give it by --%spassword-file, %s or the URL", e.addr, lack, e.prefix, variable)
}
