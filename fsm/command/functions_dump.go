package command

import (
	"errors"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
)

func functionDump(tx *Tx, _ Args) reply.Value {
	var sources []string
	for library := range tx.Shared.Libraries.All() {
		tx.Spend(keyspace.StepWork + Work(len(library.Source))) // to copy it, and for the checksum
		sources = append(sources, library.Source)
	}
	return reply.Bulk(rdb.EncodeFunctions(sources))
}

// functionRestore, like functionLoad, runs only in a rehearsal. It adds all of a payload's libraries or none.
func functionRestore(tx *Tx, args Args) reply.Value {
	policy := "APPEND"
	if len(args) > 3 {
		return errFunctionArguments(args)
	} else if len(args) == 3 {
		policy = Keyword(args[2])
	}
	if policy != "APPEND" && policy != "REPLACE" && policy != "FLUSH" {
		return reply.Errorf("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	libraries, err := runPayload(tx, args[1])
	if err != nil {
		return reply.Err(err)
	}
	for _, library := range libraries {
		if _, exists := tx.Shared.Libraries.Get(library.Name); exists && policy == "APPEND" {
			return reply.Errorf("ERR Library %s already exists", excerpt(library.Name, maxExcerpt))
		}
	}
	if err := changeLibraries(tx, &settings.LibraryChange{Flush: policy == "FLUSH", Added: libraries}); err != nil {
		return reply.Err(err)
	}
	return reply.OK()
}

// runPayload runs the top-level code of each library in a payload of FUNCTION DUMP.
func runPayload(tx *Tx, payload string) (libraries []*Library, _ error) {
	sources, err := rdb.DecodeFunctions(payload, settings.MaxLibraries, settings.MaxLibraryBytes)
	if err != nil {
		return nil, errFunctionPayload(err)
	}
	size := 0
	for _, source := range sources {
		name, err := parseLibraryHeader(source)
		if err != nil {
			return nil, err
		}
		library, err := runLibrary(tx, name, source)
		if err != nil {
			return nil, err
		}
		// Short code can build long descriptions, so this cannot wait until all have run.
		size += library.Size()
		if size > settings.MaxLibraryBytes {
			return nil, settings.ErrTooManyBytes
		}
		libraries = append(libraries, library)
	}
	return libraries, nil
}

// errFunctionPayload returns the reply to a payload that cannot be decoded.
func errFunctionPayload(err error) error {
	for _, inRedisWords := range []error{rdb.ErrFooter, rdb.ErrNotFunction, rdb.ErrEarlyFunction} {
		if errors.Is(err, inRedisWords) {
			return reply.Generic.Errorf("%v", inRedisWords)
		}
	}
	return reply.Generic.Errorf("can not read the libraries in the payload: %v", err)
}
