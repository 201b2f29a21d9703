package protocol

import (
	"cmp"
	"errors"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/tracking"
)

var trackingCommands = family(func(c *conn) *clientCache { return &c.cache }, methods[*clientCache]{
	"client|tracking":     (*clientCache).setTracking,
	"client|caching":      (*clientCache).caching,
	"client|getredir":     (*clientCache).getRedir,
	"client|trackinginfo": (*clientCache).trackingInfo,
})

const switchAdvice = " before disabling tracking for this client, and then re-enabling it with a different mode."

// A trackingRequest is the options of CLIENT TRACKING.
type trackingRequest struct {
	tracking.Options
	redirectID               int64
	broadcast, optIn, optOut bool
}

func parseTracking(args []string, clients *registry) (r trackingRequest, err error) {
	for ; len(args) > 0 && err == nil; args = args[1:] {
		option := command.Keyword(args[0])
		switch {
		case option == "BCAST":
			r.broadcast = true
		case option == "OPTIN":
			r.optIn = true
		case option == "OPTOUT":
			r.optOut = true
		case option == "NOLOOP":
			r.NoLoop = true
		case option == "PREFIX" && len(args) > 1:
			args = args[1:]
			r.Prefixes = append(r.Prefixes, args[0])
		case option == "REDIRECT" && len(args) > 1:
			args = args[1:]
			err = r.setRedirect(args[0], clients)
		default:
			err = command.ErrSyntax
		}
	}
	return r, err
}

func (r *trackingRequest) setRedirect(arg string, clients *registry) (err error) {
	if r.redirectID != 0 {
		return errors.New("ERR A client can only redirect to a single other client")
	}
	r.redirectID, err = command.ParseInt(arg)
	if err != nil {
		return err
	}
	if target := clients.find(r.redirectID); target != nil {
		r.Redirect = target.inbox.open()
	}
	if r.Redirect == nil {
		return errors.New("ERR The client ID you want redirect to does not exist")
	}
	return nil
}

// mode returns the mode that is asked for, if it can follow the current state, which may be nil.
func (r *trackingRequest) mode(current *trackingState) (trackingMode, error) {
	is := func(mode trackingMode) bool { return current != nil && current.mode == mode }
	switch {
	case !r.broadcast && len(r.Prefixes) > 0:
		return "", errors.New("ERR PREFIX option requires BCAST mode to be enabled")
	case current != nil && r.broadcast != is(trackBroadcast):
		return "", errors.New("ERR You can't switch BCAST mode on/off" + switchAdvice)
	case r.broadcast && (r.optIn || r.optOut):
		return "", errors.New("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case r.optIn && r.optOut:
		return "", errors.New("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case r.optIn && is(trackOptOut), r.optOut && is(trackOptIn):
		return "", errors.New("ERR You can't switch OPTIN/OPTOUT mode" + switchAdvice)
	case r.broadcast:
		return trackBroadcast, nil
	case r.optIn:
		return trackOptIn, nil
	case r.optOut:
		return trackOptOut, nil
	}
	return trackAll, nil
}

func (c *clientCache) setTracking(call command.Call) reply.Value {
	r, err := parseTracking(call.Args[3:], c.clients)
	if err != nil {
		return reply.Err(err)
	}
	on, err := parseSwitch(call.Args[2])
	switch {
	case err != nil:
		return reply.Err(err)
	case on:
		return okOr(c.start(r))
	}
	c.stop()
	return reply.OK()
}

// start turns tracking on, or changes its options.
func (c *clientCache) start(r trackingRequest) error {
	mode, err := r.mode(c.tracking)
	if err != nil {
		return err
	}
	v, t := c.invalidator, c.tracking
	if t == nil {
		t = &trackingState{Client: v.table.NewClient(v.node.Identify(&c.session.Session), c.inbox.open())}
	}
	if mode == trackBroadcast {
		if err := tracking.CheckPrefixes(t.Prefixes(), r.Prefixes); err != nil {
			return err
		}
		if len(r.Prefixes) == 0 {
			r.Prefixes = []string{""}
		}
	}
	v.catchUp(v.ctx) // if this fails, the client may be told of past changes, which does no harm
	if err := t.Configure(r.Options); err != nil {
		return err
	}
	t.mode, t.noLoop, t.redirect = mode, r.NoLoop, r.redirectID
	c.tracking = t
	return nil
}

func (c *clientCache) caching(call command.Call) reply.Value {
	if c.tracking == nil {
		return reply.Errorf("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	}
	return c.tracking.opt(call)
}

// opt carries out CLIENT CACHING.
func (t *trackingState) opt(call command.Call) reply.Value {
	answer := command.Keyword(call.Args[2])
	switch {
	case answer != "YES" && answer != "NO":
		return reply.Err(command.ErrSyntax)
	case answer == "YES" && t.mode != trackOptIn:
		return reply.Errorf("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case answer == "NO" && t.mode != trackOptOut:
		return reply.Errorf("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	t.opted = true
	return reply.OK()
}

func (c *clientCache) getRedir(command.Call) reply.Value { return reply.Int(c.redirectID()) }

func (c *clientCache) trackingInfo(command.Call) reply.Value {
	t := cmp.Or(c.tracking, &trackingState{Client: new(tracking.Client)})
	var flags []reply.Value
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"on", c.tracking != nil},
		{"off", c.tracking == nil},
		{string(t.mode), t.mode != trackAll},
		{"caching-yes", t.opted && t.mode == trackOptIn},
		{"caching-no", t.opted && t.mode == trackOptOut},
		{"noloop", t.noLoop},
		{"broken_redirect", t.Broken()},
	} {
		if flag.set {
			flags = append(flags, reply.Bulk(flag.name))
		}
	}
	return reply.Map(
		reply.Bulk("flags"), reply.Set(flags...),
		reply.Bulk("redirect"), reply.Int(c.redirectID()),
		reply.Bulk("prefixes"), reply.Bulks(t.Prefixes()...),
	)
}
