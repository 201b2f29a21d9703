package console

import (
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/console/inspect"
)

const (
	maxSessions     = 256
	sessionIdle     = time.Hour
	sessionLifetime = 12 * time.Hour
)

// A session is one browser tab's login. It grants nothing by itself: each request logs in to the node
// again, so the session is of no use once its user or its password has gone.
type session struct {
	credentials credentials
	user        string
	began, used time.Time // guarded by the lock of sessions

	// These are guarded by the lane of scans, which takes one request at a time.
	survey      inspect.Survey
	surveyRules string // those under which the survey began
}

// stepSurvey begins again if the user's rules have changed, as the survey holds names that those allowed.
func (s *session) stepSurvey(ctx context.Context, conn nodeConn, q inspect.SurveyQuery) (inspect.SurveyResult, error) {
	if conn.rules != s.surveyRules {
		s.survey, s.surveyRules = inspect.Survey{}, conn.rules
	}
	return s.survey.Step(ctx, conn.Conn, q)
}

func (s *session) hasEnded() bool {
	return time.Since(s.used) > sessionIdle || time.Since(s.began) > sessionLifetime
}

// A token names a session. The page sends it in a header. A cookie would also go to the other ports of the host.
type token string

// sessions holds a console's sessions, in memory only. It is safe for concurrent use.
type sessions struct {
	mu      sync.Mutex
	byToken map[token]*session
}

func newSessions() *sessions { return &sessions{byToken: map[token]*session{}} }

func (ss *sessions) begin(c credentials, user string) token {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.dropEnded()
	if len(ss.byToken) >= maxSessions {
		delete(ss.byToken, ss.victim())
	}
	t, now := token(rand.Text()), time.Now()
	ss.byToken[t] = &session{credentials: c, user: user, began: now, used: now}
	return t
}

// victim returns the least recently used session of the user who has the most. So one user who logs in
// over and over cannot push out the others.
func (ss *sessions) victim() (chosen token) {
	counts := map[string]int{}
	for _, s := range ss.byToken {
		counts[s.user]++
	}
	var worst *session
	for t, s := range ss.byToken {
		if worst == nil || counts[s.user] > counts[worst.user] || counts[s.user] == counts[worst.user] && s.used.Before(worst.used) {
			chosen, worst = t, s
		}
	}
	return chosen
}

// use returns a session and renews it, or returns nil if there is none.
func (ss *sessions) use(t token) *session {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.dropEnded()
	s := ss.byToken[t]
	if s != nil {
		s.used = time.Now()
	}
	return s
}

func (ss *sessions) end(t token) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	delete(ss.byToken, t)
}

func (ss *sessions) dropEnded() {
	maps.DeleteFunc(ss.byToken, func(_ token, s *session) bool { return s.hasEnded() })
}
