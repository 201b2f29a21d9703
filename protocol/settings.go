package protocol

import (
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// maxLabel bounds a connection's name, and the name and version of its library.
const maxLabel = 1024

// settings is what a client has said about itself with CLIENT.
type settings struct {
	name                string
	libName, libVersion string
	noEvict             bool // it is the last to be closed for MaxClientMemory
}

// reset is the settings' part in RESET, which keeps what the client has said about its library.
func (s *settings) reset() { *s = settings{libName: s.libName, libVersion: s.libVersion} }

var settingCommands = family(func(c *conn) *settings { return &c.settings }, methods[*settings]{
	"client|setname":  (*settings).setName,
	"client|getname":  (*settings).getName,
	"client|setinfo":  (*settings).setInfo,
	"client|no-evict": (*settings).setNoEvict,
})

func (s *settings) setName(call command.Call) reply.Value {
	return okOr(setLabel(&s.name, "Client names", call.Args[2]))
}

func (s *settings) getName(command.Call) reply.Value { return reply.BulkOrNull(s.name, s.name != "") }

func (s *settings) setInfo(call command.Call) reply.Value {
	attribute, value := call.Args[2], call.Args[3]
	switch command.Keyword(attribute) {
	case "LIB-NAME":
		return okOr(setLabel(&s.libName, attribute, value))
	case "LIB-VER":
		return okOr(setLabel(&s.libVersion, attribute, value))
	default:
		return reply.Errorf("ERR Unrecognized option '%s'", excerpt(attribute))
	}
}

func (s *settings) setNoEvict(call command.Call) reply.Value {
	return setSwitch(&s.noEvict, call.Args[2])
}

// setLabel stores value if it is one word of printable ASCII, or empty. An error calls the label what.
func setLabel(label *string, what, value string) error {
	if strings.ContainsFunc(value, func(r rune) bool { return r < '!' || r > '~' }) {
		return fmt.Errorf("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	if len(value) > maxLabel {
		return fmt.Errorf("ERR %s cannot be longer than %d bytes.", what, maxLabel)
	}
	*label = strings.Clone(value)
	return nil
}

// setSwitch stores ON or OFF.
func setSwitch(flag *bool, arg string) reply.Value {
	on, err := parseSwitch(arg)
	if err == nil {
		*flag = on
	}
	return okOr(err)
}

func parseSwitch(arg string) (on bool, err error) {
	switch command.Keyword(arg) {
	case "ON":
		return true, nil
	case "OFF":
		return false, nil
	}
	return false, command.ErrSyntax
}
