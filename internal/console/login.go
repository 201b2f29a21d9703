package console

import (
	"context"
	"net/http"
	"strings"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// maxCredential is the length in bytes of the longest name or password. The node takes no longer ones before a login.
const maxCredential = 16 << 10

var (
	errLoggedOut   = refusal{http.StatusUnauthorized, "Log in to go on."}
	errWrongLogin  = refusal{http.StatusUnauthorized, "The user name or the password is wrong, or the user is turned off."}
	errCannotCheck = refusal{http.StatusServiceUnavailable, "This node does not know that login, and has no leader to ask. " +
		"Try another node, or the default user with the password of --requirepass."}
)

// logins serves the routes that begin and end a session.
type logins struct {
	link          *Link
	sessions      *sessions
	lane          *lane
	node, version string
	shardPorts    map[string]int
}

// A welcome is the answer to a login.
type welcome struct {
	Token   token  `json:"token"`
	User    string `json:"user"`
	Node    string `json:"node"`
	Version string `json:"version"`
	// Open says that the visitor needed no password.
	Open bool `json:"open"`
	// ShardPorts is that of the [Config].
	ShardPorts map[string]int `json:"shard_ports,omitempty"`
}

func (l *logins) logIn(ctx context.Context, r *http.Request, c credentials) (welcome, error) {
	if max(len(c.User), len(c.Password)) > maxCredential {
		return welcome{}, errWrongLogin
	}
	leave, err := l.lane.enter(ctx)
	if err != nil {
		return welcome{}, err
	}
	defer leave()
	conn, err := l.link.connect(ctx, r, c)
	switch kind := rediserr.KindOf(err); {
	case kind == rediserr.WrongPass:
		return welcome{}, errWrongLogin
	case kind == rediserr.Unavailable:
		return welcome{}, errCannotCheck
	case err != nil:
		return welcome{}, err
	}
	return welcome{
		Token: l.sessions.begin(c, conn.user), User: conn.user, Node: l.node, Version: l.version, Open: c == credentials{}, ShardPorts: l.shardPorts,
	}, nil
}

func (l *logins) logOut(_ context.Context, r *http.Request, _ struct{}) (struct{}, error) {
	l.sessions.end(tokenOf(r))
	return struct{}{}, nil
}

func tokenOf(r *http.Request) token {
	return token(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}
