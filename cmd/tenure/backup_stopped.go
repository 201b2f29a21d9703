package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/raftnode/recovery"
)

// stoppedNode is the flags that take a backup from a data directory.
type stoppedNode struct {
	FromDir     string  `group:"A stopped node" env:"-" type:"path" placeholder:"DIR" help:"Read this data directory instead of asking a node. It needs no quorum, and changes nothing there."`
	BeforeEntry *uint64 `group:"A stopped node" env:"-" placeholder:"INDEX" help:"Leave out this log entry and all later ones, as when it cannot be applied."`
}

// maxEntriesShown bounds the list of entries that may not have been committed.
const maxEntriesShown = 5

const missingWarning = `What may be missing: later writes, which the other members may have acknowledged without %s.
Run "tenure verify DIR" on each stopped member, and take the backup from the one with the highest term, and then
the highest entry. If you have compared a majority of the voters, that one has every acknowledged write.
`

// check compares the flags with the backup's others.
func (s stoppedNode) check(target string, remote remoteFlags) error {
	switch {
	case s.FromDir == "" && s.BeforeEntry != nil:
		return errors.New("--before-entry needs --from-dir")
	case s.FromDir == "":
		return nil
	case s.BeforeEntry != nil && *s.BeforeEntry == 0:
		return errors.New("--before-entry takes the index of a log entry, which is 1 or more")
	case remote.ranks.urlRank == byCommandLine:
		return errors.New("give --from-dir or --addr, not both")
	case target != "-" && isWithin(target, s.FromDir):
		return fmt.Errorf("%s is in the node's data directory: put the backup elsewhere", target)
	}
	return nil
}

// isWithin reports whether path, which need not exist, is dir or lies below it.
func isWithin(path, dir string) bool {
	root, err := filepath.EvalSymlinks(dir)
	return err == nil && slices.ContainsFunc([]string{path, filepath.Dir(path)}, func(name string) bool {
		resolved, err := filepath.EvalSymlinks(name)
		return err == nil && strings.HasPrefix(resolved+"/", root+"/")
	})
}

// read rebuilds the node's data, and calls use with a backup of that.
func (s stoppedNode) read(ctx context.Context, withUsers bool, use func(io.Reader) error) error {
	machine, err := untilInterrupted(ctx, s.replay)
	if failure, ok := errors.AsType[*recovery.ApplyError](err); ok {
		return fmt.Errorf("%w. To save all that came before it, add --before-entry %d", err, failure.Index)
	}
	if err != nil {
		return err
	}
	write := machine.WriteBackup
	if withUsers {
		write = machine.WriteBackupWithUsers
	}
	return piped(write, use)
}

// replay also tells the operator what the data may lack, or have too much.
func (s stoppedNode) replay() (*fsm.Machine, error) {
	var before uint64
	if s.BeforeEntry != nil {
		before = *s.BeforeEntry
	}
	bar := newProgress("Replaying the log", -1, progressbar.OptionShowBytes(false))
	machine, contents, err := recovery.Replay(s.FromDir, before, func(crashed recovery.EntrySummary) {
		fmt.Fprintf(os.Stderr, "warning: the node died while it applied %s. If this command dies too, add --before-entry %d\n", crashed, crashed.Index)
	})
	_ = bar.Close()
	if err == nil {
		fmt.Fprintf(os.Stderr, "Read %s. %s\n%s%s", s.FromDir, describeContents(contents), describeDoubts(contents, before), describeShare(machine.Shard()))
	}
	return machine, err
}

// describeShare says which part of a sharded cluster's data a directory has. state is nil without shards.
func describeShare(state *shard.State) string {
	if state == nil {
		return ""
	}
	self, _ := state.Find(state.Self)
	text := fmt.Sprintf("warning: this is a node of shard %s, so the backup holds only that shard's slots, which are %d of %d: %s.\n",
		self.Name, state.Owned.Len(), slots.Count, cmp.Or(state.Owned.String(), "none"))
	if state.Incoming != nil {
		text += fmt.Sprintf("Slots %v were moving to this shard, and the backup lacks them, even if their source has given them up.\n", state.Incoming.Slots)
	}
	return text + "A restore of it replaces the data of every shard. docs/backup.md says how to put several such backups together.\n"
}

// describeDoubts says how a backup of the directory may differ from what clients were told.
func describeDoubts(contents recovery.Contents, before uint64) string {
	var text strings.Builder
	doubtful := contents.Unapplied
	if before != 0 {
		fmt.Fprintf(&text, "What is left out: entries %d to %d, although their writes may have been acknowledged.\n", before, contents.Index)
		doubtful = slices.DeleteFunc(slices.Clone(doubtful), func(e recovery.EntrySummary) bool { return e.Index >= before })
	}
	if len(doubtful) > 0 {
		fmt.Fprintf(&text, "What may be extra: the writes of %s that %s did not know to be committed. The backup has them, since they may have been acknowledged.\n",
			english.Plural(len(doubtful), "entry", ""), contents.Name)
	}
	for _, entry := range doubtful[:min(len(doubtful), maxEntriesShown)] {
		fmt.Fprintf(&text, "  %s\n", entry)
	}
	if len(doubtful) > maxEntriesShown {
		fmt.Fprintf(&text, "  and %d more\n", len(doubtful)-maxEntriesShown)
	}
	if !slices.Equal(contents.Members.Names(), []string{contents.Name}) {
		fmt.Fprintf(&text, missingWarning, contents.Name)
	}
	return text.String()
}
