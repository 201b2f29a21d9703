package psync

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/source"
)

// A stream groups a master's commands into units.
type stream struct {
	frames    frameReader
	master    source.Master
	at        Position
	requested func(offset int64) // is called for each GETACK
	ttls      pendingTTLs
	failure   error // which ended the stream, after the units that were returned
}

func newStream(in *bufio.Reader, start Position, master source.Master, limits command.Limits, requested func(int64)) *stream {
	return &stream{frames: frameReader{in: in, limits: limits}, master: master, at: start, requested: requested}
}

// next returns one unit, and those that follow it in the buffer. It may wait for the rest of the last one,
// which is on its way, because a master writes whole units. Their deadlines in s.ttls are still unresolved.
func (s *stream) next() ([]Unit, error) {
	var units []Unit
	for begin := s.at.Offset; s.failure == nil; {
		var unit Unit
		unit, s.failure = s.readUnit()
		if s.failure != nil {
			break
		}
		units = append(units, unit)
		if s.frames.in.Buffered() == 0 || s.at.Offset-begin >= bufferSize {
			break
		}
	}
	if len(units) == 0 {
		return nil, s.failure
	}
	return units, nil
}

func (s *stream) readUnit() (Unit, error) {
	unit := Unit{DB: s.at.DB}
	for inTransaction := false; ; {
		before := s.frames.read
		args, err := s.frames.next()
		if err != nil {
			return unit, explainOversized(err)
		}
		s.at.Offset += s.frames.read - before
		switch {
		case is(args[0], "multi"), is(args[0], "exec"):
			if inTransaction == is(args[0], "multi") {
				err = protocolError{args[0], "a write"}
			}
			inTransaction = !inTransaction
		case is(args[0], "replconf"):
			if len(args) > 1 && is(args[1], "getack") {
				s.requested(s.at.Offset)
			}
		case is(args[0], "select"):
			err = s.selectDB(&unit, args)
		default:
			err = s.addWrite(&unit, args)
		}
		if err != nil || !inTransaction {
			unit.End = s.at
			return unit, err
		}
	}
}

// is reports whether a word is the given one, in any letter case.
func is(word, lower string) bool { return len(word) == len(lower) && strings.EqualFold(word, lower) }

// explainOversized asks for a new copy if the command that is over the limits is a RESTORE. A snapshot
// brings a collection of any size.
func explainOversized(err error) error {
	over, ok := errors.AsType[*limitError](err)
	if ok && len(over.args) > 0 && (is(over.args[0], "restore") || is(over.args[0], "restore-asking")) {
		return fmt.Errorf("%w: the payload of %s is over the target's %s", ErrNeedsCopy, describe(over.args), over.flag)
	}
	return err
}

func (s *stream) selectDB(unit *Unit, args []string) error {
	db, err := strconv.Atoi(args[len(args)-1])
	if len(args) != 2 || err != nil || db < 0 {
		return protocolError{describe(args), "the number of a database"}
	}
	s.at.DB = db
	if len(unit.Commands) == 0 {
		unit.DB = db
		return nil
	}
	return s.add(unit, args)
}

func (s *stream) addWrite(unit *Unit, args []string) error {
	call, err := translate(args, s.master)
	if err != nil || call.Args == nil {
		return err
	}
	if s.at.DB >= command.Databases && call.Spec.Group == command.GroupPubSub { // no data is lost with it
		return nil
	}
	return s.add(unit, s.ttls.note(call, s.at.DB, s.at.Offset))
}

func (s *stream) add(unit *Unit, args []string) error {
	unit.Commands = append(unit.Commands, args)
	unit.Bytes += command.Args(args).Size()
	unit.Args += len(args)
	limits := s.frames.limits
	switch {
	case s.at.DB >= command.Databases:
		return fmt.Errorf("%s is in database %d, and Tenure has only 0 to %d", describe(args), s.at.DB, command.Databases-1)
	case unit.Bytes > limits.Command:
		return &limitError{args, fmt.Sprintf("its transaction has %d bytes or more", unit.Bytes), "--max-command-size", limits.Command}
	case unit.Args > limits.Args:
		return &limitError{args, fmt.Sprintf("its transaction has %d arguments or more", unit.Args), "--max-args", limits.Args}
	}
	return nil
}
