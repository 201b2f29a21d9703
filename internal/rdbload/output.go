package rdbload

import "strconv"

// A Command is a command's name and arguments.
type Command []string

// KeyIndex returns the position of the key in one of a key's commands, for a caller that builds it under another name.
func (c Command) KeyIndex() int {
	if c[0] == "XGROUP" {
		return 2
	}
	return 1
}

// Size returns the bytes in the command's name and arguments.
func (c Command) Size() (bytes int) {
	for _, arg := range c {
		bytes += len(arg)
	}
	return bytes
}

// check returns an error if the target would refuse a command.
func (l Limits) check(c Command) error {
	size := c.Size()
	switch {
	case size > l.Command:
		return errLimit(size, "bytes", l.Command)
	case len(c) > l.Args:
		return errLimit(len(c), "arguments", l.Args)
	case size <= l.String:
		return nil
	}
	for _, arg := range c {
		if len(arg) > l.String {
			return errLimit(len(arg), "bytes", l.String)
		}
	}
	return nil
}

// An output gives a sink the commands of the current key, for as long as that key is wanted.
type output struct {
	Options
	sink   Sink
	key    Key
	buffer Command
	err    error // of the sink or of a spool; it ends the load
}

func (o *output) hasExpired(deadline int64) bool { return deadline != 0 && deadline <= o.ExpiredAt }

// wanted reports whether the key is still to be written.
func (o *output) wanted() bool { return o.err == nil && o.key.Refusal == nil && !o.key.Expired }

// refuse gives up the key, unless reason is nil. A key that has expired is no loss.
func (o *output) refuse(reason error) {
	if o.wanted() {
		o.key.Refusal = reason
	}
}

// fail ends the load, unless err is nil.
func (o *output) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// command returns args in a buffer that is reused, so that they need no allocation.
func (o *output) command(args ...string) Command {
	o.buffer = append(o.buffer[:0], args...)
	return o.buffer
}

// admits reports whether a command is to be sent. It refuses the key if the command is over a limit.
func (o *output) admits(c Command) bool {
	o.refuse(o.Limits.check(c))
	return o.wanted()
}

func (o *output) send(c Command) {
	if o.admits(c) {
		o.pass(c)
	}
}

func (o *output) pass(c Command) {
	o.key.Commands++
	if !o.MeasureOnly {
		o.fail(o.sink.Command(c))
	}
	clear(c) // or the buffer would keep large strings in memory
}

// sendDeadline gives a finished collection or stream its deadline.
func (o *output) sendDeadline() {
	if o.key.Deadline != 0 && o.key.Commands > 0 {
		o.send(o.command("PEXPIREAT", o.key.Name, decimal(o.key.Deadline)))
	}
}

// end ends the key.
func (o *output) end() {
	switch key := &o.key; {
	case key.Refusal != nil && key.Commands > 0:
		o.pass(o.command("DEL", key.Name))
	case key.Refusal == nil && key.Commands == 0:
		key.Expired = true
	}
	if o.err == nil {
		o.err = o.sink.End(&o.key)
	}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
