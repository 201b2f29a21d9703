package rediserr

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// A Redirection is what an error of the kind [Redirected] says.
type Redirection struct {
	Slot int
	Addr string
}

// RedirectionOf reads a MOVED or an ASK. It reports false for any other error.
func RedirectionOf(err error) (to Redirection, ok bool) {
	reply, isReply := errors.AsType[redis.Error](err)
	if !isReply || KindOf(err) != Redirected {
		return to, false
	}
	var code string
	_, err = fmt.Sscan(reply.Error(), &code, &to.Slot, &to.Addr)
	return to, err == nil
}
