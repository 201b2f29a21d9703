package directory

import "time"

// A failureLog logs when a member's table cannot be copied, and when it can be again. It reports
// only a failure that lasts for a lease, because nodes that start or stop together miss each other
// for a moment.
type failureLog struct {
	member string
	began  time.Time // zero while the copying works
	logged bool
}

func (l *failureLog) failed(cfg Config, reason error) {
	if l.began.IsZero() {
		l.began = time.Now()
	}
	if !l.logged && time.Since(l.began) >= cfg.lease() {
		cfg.Logger.Info("not counting a member's subscribers", "member", l.member, "reason", reason)
		l.logged = true
	}
}

func (l *failureLog) succeeded(cfg Config) {
	if l.logged {
		cfg.Logger.Info("counting a member's subscribers again", "member", l.member)
	}
	l.began, l.logged = time.Time{}, false
}
