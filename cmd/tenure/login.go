package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
)

// A login holds the credentials that flags give for a server. The server's URL may have credentials too.
type login struct {
	// prefix begins the names of the flags, as in --from-password.
	prefix                           string
	username, password, passwordFile string
	loginRanks
}

// loginRanks say how the URL, the user name and the password were each given, to decide which one wins.
type loginRanks struct{ urlRank, usernameRank, passwordRank rank }

// rankLogin ranks a server's URL and credentials. If both a password and a password file were given, it
// clears the one that is outranked.
func rankLogin(parsed *kong.Context, urlFlag, prefix string) loginRanks {
	return loginRanks{
		urlRank:      rankOf(parsed, urlFlag),
		usernameRank: rankOf(parsed, prefix+"username"),
		passwordRank: keepHighest(parsed, prefix+"password", prefix+"password-file"),
	}
}

// addTo adds the credentials to options that were parsed from the URL. If the URL has credentials too,
// those of the higher rank win. At equal rank the user name comes from its flag, and the password from the URL.
func (l login) addTo(ctx context.Context, o *redis.Options) (err error) {
	if l.username != "" && (o.Username == "" || !l.urlRank.outranks(l.usernameRank)) {
		o.Username = l.username
	}
	if o.Password == "" || l.passwordRank.outranks(l.urlRank) {
		o.Password, err = untilInterrupted(ctx, func() (string, error) {
			return readSecret(l.prefix+"password", l.password, l.passwordFile)
		})
	}
	// Without a password go-redis would skip AUTH, and so act as the default user instead of the named one.
	o.AuthEmptyPassword = o.Username != "default"
	return err
}

// A noPasswordError means that a server refused a connection that gave no password. Its message does not
// name the user, because the WORD in redis://WORD@HOST may have been meant as a password.
type noPasswordError struct {
	addr    string
	forUser bool   // whether a user name was given
	prefix  string // of the flags that give the password
}

func (e *noPasswordError) Error() string {
	lack := "wants a password"
	if e.forUser {
		lack += " for that user, or has no such user"
	}
	variable := variablePrefix + strings.ToUpper(strings.ReplaceAll(e.prefix, "-", "_")) + "PASSWORD"
	return fmt.Sprintf("%s %s: give it by --%spassword-file, %s or the URL", e.addr, lack, e.prefix, variable)
}
