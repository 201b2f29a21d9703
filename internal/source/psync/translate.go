package psync

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/source"
)

// sentinelChannel is where sentinels tell each other about the source.
const sentinelChannel = "__sentinel__:hello"

// translate returns the call that does on Tenure what a command of the stream did on its master. The
// call has no Args if there is nothing to do. It may reuse args.
//
// A master has already rewritten what depends on chance, on its clock or on blocking, and most of Valkey's own
// commands. Only the TTLs of Redis 6.2 remain; see [makeAbsolute].
func translate(args []string, master source.Master) (command.Call, error) {
	if master.Slots != nil && movesSlots(args[0]) {
		return command.Call{}, fmt.Errorf("%w: slots are moving, as %s shows", ErrNeedsCopy, describe(args))
	}
	switch {
	case is(args[0], "ping"), is(args[0], "script"):
		return command.Call{}, nil
	case is(args[0], "restore-asking"): // from the MIGRATE of a cluster's node
		args[0] = "RESTORE"
	case is(args[0], "delifeq") && len(args) == 3: // it is sent only if it has deleted
		args = []string{"DEL", args[1]}
	}
	call, err := command.Parse(args)
	if err != nil || !call.Spec.HasHandler() {
		return call, fmt.Errorf("it has run %s, a command that Tenure lacks", describe(args))
	}
	switch call.Spec.Name {
	case "eval", "evalsha":
		return call, fmt.Errorf("it sends %s in place of the script's writes. Run CONFIG SET lua-replicate-commands yes on it", describe(args[:1]))
	case "pfcount", "pfdebug": // they change only how the same HyperLogLog is stored
		return command.Call{}, nil
	case "publish":
		if args[1] == sentinelChannel {
			return command.Call{}, nil
		}
	case "xadd", "xtrim":
		call.Args = translateTrimming(args)
	}
	if master.Slots != nil && call.Args != nil {
		return withinCluster(call, master)
	}
	return call, nil
}

// movesSlots reports whether a command is part of a resharding. The streams of two masters are not in any
// order, so the DEL from a key's old master could come after the RESTORE from its new one.
func movesSlots(name string) bool {
	return is(name, "restore-asking") || is(name, "trimslots") || is(name, "sflush") || is(name, "cluster")
}

// withinCluster drops or refuses what would reach beyond the keys of one master of a Redis Cluster.
func withinCluster(call command.Call, master source.Master) (command.Call, error) {
	switch spec := call.Spec; {
	case spec.Group == command.GroupScripting && !master.GivesLibraries():
		return command.Call{}, nil
	case spec.Name == "flushall", spec.Name == "flushdb", spec.Name == "swapdb":
		return call, fmt.Errorf("%w: %s has changed only this master's keys", ErrNeedsCopy, describe(call.Args[:1]))
	}
	for _, key := range call.Keys() {
		if !master.Owns(key) {
			return call, fmt.Errorf("%w: slots are moving, as %s is for a key of another master", ErrNeedsCopy, describe([]string{call.Args[0], key}))
		}
	}
	return call, nil
}

// translateTrimming takes an XADD or an XTRIM. A master turns "~" into "=" and the threshold that it has reached,
// but leaves the LIMIT, which only a replica takes without "~". And it sends an idempotent XADD that added
// nothing with the ID "*". For that, the result is nil.
func translateTrimming(args []string) []string {
	for i := 2; i < len(args); {
		switch strings.ToUpper(args[i]) {
		case "MAXLEN", "MINID":
			i += 2
			if i <= len(args) && (args[i-1] == "=" || args[i-1] == "~") {
				i++
			}
		case "LIMIT":
			args = slices.Delete(args, i, min(i+2, len(args)))
		case "IDMP":
			i += 3
		case "IDMPAUTO":
			i += 2
		case "NOMKSTREAM", "KEEPREF", "DELREF", "ACKED":
			i++
		case "*":
			return nil
		default: // the entry's ID
			return args
		}
	}
	return args
}
