package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/internal/rdbload"
)

const errStagingLost skipError = "its temporary key was deleted from the target while it was being built"

// A fileKey is the key of a file that is being read. If it is large, it is written meanwhile, through a staging key.
type fileKey struct {
	*rdbload.Key
	to    *copier
	page  transaction // commands that have yet to be written
	bytes int         // that they take in memory
	err   error       // errVanished, or a skipError

	staged *stagingKey // nil while the key fits in a page
	// padded says that the staging key is a hash with one more field, which has the key's own name. Without it, the key
	// would go if all its fields so far expired, which cannot be told from its loss. A file cannot be asked for a key again.
	padded bool
}

// The types of a file's keys.
var (
	fileString     = &dataType{scalar: true}
	fileCollection = &dataType{add: addCommands}
)

// addCommands returns the elements' commands, after changing their key.
func addCommands(key string, elements []element) (commands []command) {
	for _, e := range elements {
		e.command[rdbload.Command(e.command).KeyIndex()] = key
		commands = append(commands, e.command)
	}
	return commands
}

// stage writes the page to the staging key.
func (k *fileKey) stage(ctx context.Context) error {
	elements := make([]element, 0, 1+len(k.page))
	if k.staged == nil {
		k.staged, k.padded = newStagingKey(k.to.target, fileCollection, k.Name), k.Timed > 0
		if k.padded {
			elements = append(elements, element{command: command{"HSET", k.Name, k.staged.name, ""}})
		}
	}
	for _, args := range k.page {
		elements = append(elements, element{command: args})
	}
	k.page, k.bytes = nil, 0
	return k.judge(k.staged.add(ctx, elements))
}

// commit writes the last page, and puts the key in place. now tells the target's time.
func (k *fileKey) commit(ctx context.Context, now func() int64) error {
	if err := k.stage(ctx); err != nil || k.err != nil {
		return err
	}
	at := never
	if k.Deadline != 0 {
		at = deadline(k.Deadline)
	}
	err := k.to.target.limits.check(k.staged.swap(k.Name, at))
	if err == nil && k.padded {
		err = k.staged.add(ctx, []element{{command: command{"HDEL", k.Name, k.staged.name}}})
	}
	if err == nil {
		err = k.staged.commit(ctx, k.Name, at)
	}
	if errors.Is(err, errChanged) && k.Timed == k.Elements && k.LastDeadline <= now() {
		err = errVanished
	}
	return k.judge(err)
}

// judge notes an error that affects only the key, and returns any other.
func (k *fileKey) judge(err error) error {
	switch {
	case errors.Is(err, errChanged):
		k.err = errStagingLost
	case affectsOneKey(err):
		k.err = err
	case err != nil:
		return fmt.Errorf("db %d: key %.200q: %w", k.DB, k.Name, err)
	}
	return nil
}

// discard removes the staging key, unless it has been committed.
func (k *fileKey) discard(ctx context.Context) {
	if k.staged != nil {
		k.staged.discard(ctx)
		k.staged = nil
	}
}
