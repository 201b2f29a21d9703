package console

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/console/inspect"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// api is what the routes that read have in common.
type api struct {
	link     *Link
	sessions *sessions
}

// read returns a route that answers a query over a connection of the visitor's.
func read[Query, Result any](a *api, l *lane, ask func(context.Context, *redis.Conn, Query) (Result, error)) http.Handler {
	return readFor(a, l, func(_ *session, ctx context.Context, conn nodeConn, q Query) (Result, error) {
		return ask(ctx, conn.Conn, q)
	})
}

// readFor is read for a query that needs the visitor's session.
func readFor[Query, Result any](a *api, l *lane, ask func(*session, context.Context, nodeConn, Query) (Result, error)) http.Handler {
	return jsonRoute(func(ctx context.Context, r *http.Request, q Query) (none Result, err error) {
		s := a.sessions.use(tokenOf(r))
		if s == nil {
			return none, errLoggedOut
		}
		leave, err := l.enter(ctx)
		if err != nil {
			return none, err
		}
		defer leave()
		conn, err := a.link.connect(ctx, r, s.credentials)
		// Without credentials, the user goes by the browser's certificate, which may have changed.
		if isLoginRefused(err) || err == nil && conn.user != s.user {
			a.sessions.end(tokenOf(r))
			return none, errLoggedOut
		}
		if err != nil {
			return none, err
		}
		return ask(s, ctx, conn, q)
	})
}

func isLoginRefused(err error) bool {
	kind := rediserr.KindOf(err)
	return kind == rediserr.NoAuth || kind == rediserr.WrongPass
}

// jsonRoute returns a route whose request and response are JSON. An empty body is a query with its defaults.
// The context of answer ends when that returns, if the browser leaves, or after answerTimeout.
func jsonRoute[Query, Result any](answer func(context.Context, *http.Request, Query) (Result, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var q Query
		if err := json.NewDecoder(r.Body).Decode(&q); err != nil && !errors.Is(err, io.EOF) {
			refuse(w, refusal{http.StatusBadRequest, "The request cannot be read: " + err.Error()})
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		result, err := answer(ctx, r, q)
		cancel()
		if err != nil {
			refuse(w, explain(err))
			return
		}
		respond(w, http.StatusOK, result)
	})
}

// A refusal is an error as the page gets it.
type refusal struct {
	status  int
	Message string `json:"error"`
}

func (r refusal) Error() string { return r.Message }

func explain(err error) refusal {
	known, isKnown := errors.AsType[refusal](err)
	switch kind := rediserr.KindOf(err); {
	case isKnown:
		return known
	case errors.Is(err, inspect.ErrQuery):
		return refusal{http.StatusBadRequest, err.Error()}
	case isLoginRefused(err):
		return errLoggedOut
	case kind.Denied():
		return refusal{http.StatusForbidden, err.Error()}
	case kind == rediserr.Unavailable:
		return refusal{http.StatusServiceUnavailable, err.Error()}
	case kind == rediserr.NoReply:
		return refusal{http.StatusServiceUnavailable, "The node did not answer: " + err.Error()}
	}
	return refusal{http.StatusInternalServerError, err.Error()}
}

func refuse(w http.ResponseWriter, r refusal) { respond(w, r.status, r) }

func respond[Body any](w http.ResponseWriter, status int, body Body) {
	encoded, err := json.Marshal(body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encoded) // it fails only if the browser has left
}
