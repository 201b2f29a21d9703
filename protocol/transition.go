package protocol

import "strings"

// These stand in for reply.NoPerm and for a typed error from command.Parse.

const noPerm = "NOPERM"

func isUnknown(err error) bool { return err != nil && strings.HasPrefix(err.Error(), "ERR unknown") }
