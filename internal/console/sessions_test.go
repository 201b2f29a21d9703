package console

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASessionEndsWhenIdleOrOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ss := newSessions()
		idle, busy := ss.begin(credentials{}, "ada"), ss.begin(credentials{}, "ada")
		for began := time.Now(); time.Since(began) <= sessionLifetime; time.Sleep(sessionIdle) {
			if ss.use(busy) == nil {
				t.Fatalf("a session in use has ended after %v", time.Since(began))
			}
			if time.Since(began) > sessionIdle && ss.use(idle) != nil {
				t.Fatalf("an idle session is there after %v", time.Since(began))
			}
		}
		if ss.use(busy) != nil {
			t.Error("a session has outlived its lifetime")
		}
	})
}

func TestAUserWithManySessionsLosesOnlyItsOwnOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ss := newSessions()
		other := ss.begin(credentials{}, "ada")
		var many []token
		for range maxSessions + 10 {
			time.Sleep(time.Second)
			many = append(many, ss.begin(credentials{}, "bob"))
		}
		if ss.use(other) == nil {
			t.Error("the other user's session is gone")
		}
		for i, token := range many {
			if kept := ss.use(token) != nil; kept != (i > 10) {
				t.Errorf("session %d: kept is %t", i, kept)
			}
		}
	})
}
