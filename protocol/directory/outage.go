package directory

import "time"

// An outage is the time for which a member's table cannot be copied. It is logged only if it
// lasts for a lease, as nodes that start or stop together miss each other for a moment.
type outage struct {
	member string
	began  time.Time // zero while there is none
	logged bool
}

// note begins or prolongs the outage.
func (o *outage) note(cfg Config, reason error) {
	if o.began.IsZero() {
		o.began = time.Now()
	}
	if !o.logged && time.Since(o.began) >= cfg.lease() {
		cfg.Logger.Info("not counting a member's subscribers", "member", o.member, "reason", reason)
		o.logged = true
	}
}

func (o *outage) end(cfg Config) {
	if o.logged {
		cfg.Logger.Info("counting a member's subscribers again", "member", o.member)
	}
	o.began, o.logged = time.Time{}, false
}
