package protocol

import (
	"errors"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

// catalogCmd serves COMMAND.
type catalogCmd struct{ catalog *catalog.Catalog }

var catalogCommands = family(func(c *conn) catalogCmd { return catalogCmd{c.server.catalog} }, methods[catalogCmd]{
	"command":         catalogCmd.info,
	"command|info":    catalogCmd.info,
	"command|docs":    catalogCmd.docs,
	"command|count":   catalogCmd.count,
	"command|list":    catalogCmd.list,
	"command|getkeys": catalogCmd.getKeys,

	"command|getkeysandflags": catalogCmd.getKeysAndFlags,
})

func (c catalogCmd) info(call command.Call) reply.Value { return c.catalog.Info(namedCommands(call)) }

func (c catalogCmd) docs(call command.Call) reply.Value { return c.catalog.Docs(namedCommands(call)) }

// namedCommands looks up the names after the subcommand. With no name, it returns every command.
func namedCommands(call command.Call) []*command.Spec {
	if len(call.Args) <= 2 {
		return command.All()
	}
	specs := make([]*command.Spec, len(call.Args)-2)
	for i, name := range call.Args[2:] {
		specs[i] = command.Lookup(name)
	}
	return specs
}

func (catalogCmd) count(command.Call) reply.Value { return reply.Int(len(command.All())) }

func (catalogCmd) list(call command.Call) reply.Value {
	wanted, err := commandFilter(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	return commandNames(wanted)
}

// commandNames lists the wanted commands and subcommands.
func commandNames(wanted func(*command.Spec) bool) reply.Value {
	var names []string
	for _, spec := range catalog.Rows() {
		if wanted(spec) {
			names = append(names, spec.Name)
		}
	}
	return reply.Bulks(names...)
}

func commandFilter(args []string) (wanted func(*command.Spec) bool, err error) {
	if len(args) == 0 {
		return func(*command.Spec) bool { return true }, nil
	}
	if len(args) != 3 || command.Keyword(args[0]) != "FILTERBY" {
		return nil, command.ErrSyntax
	}
	text := strings.ToLower(args[2])
	switch command.Keyword(args[1]) {
	case "MODULE":
		return func(*command.Spec) bool { return false }, nil
	case "ACLCAT":
		return func(spec *command.Spec) bool { return spec.ACL&acl.Category(text) != 0 }, nil
	case "PATTERN":
		pattern, err := glob.Compile(text)
		return func(spec *command.Spec) bool { return pattern.Match(spec.Name) }, err
	default:
		return nil, command.ErrSyntax
	}
}

func (catalogCmd) getKeys(call command.Call) reply.Value {
	subject, err := parseCallWithKeys(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bulks(subject.Keys()...)
}

func (catalogCmd) getKeysAndFlags(call command.Call) reply.Value {
	subject, err := parseCallWithKeys(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	return catalog.KeysAndFlags(subject)
}

// parseCallWithKeys parses the call that COMMAND GETKEYS is asked about. Its error is the reply.
func parseCallWithKeys(args []string) (command.Call, error) {
	spec := command.Lookup(args[0])
	if spec != nil && len(spec.Subcommands) > 0 && len(args) > 1 {
		spec = spec.Subcommand(args[1:])
	}
	if spec == nil {
		return command.Call{}, errors.New("ERR Invalid command specified")
	}
	if spec.Keys == (command.Keys{}) || spec.Is(command.PubSub) {
		return command.Call{}, errors.New("ERR The command has no key arguments")
	}
	call, err := command.Parse(args)
	if _, wrongArity := errors.AsType[command.ArityError](err); wrongArity {
		return call, errors.New("ERR Invalid number of arguments specified for command")
	}
	if err != nil { // a guard wraps what it cannot
		return call, err
	}
	if len(call.Keys()) == 0 && !spec.Is(command.Scripted) {
		return call, errors.New("ERR Invalid arguments specified for command")
	}
	return call, nil
}
