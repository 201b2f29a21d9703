package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/internal/backupfile"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/recovery"
)

type verifyCmd struct {
	Path string `arg:"" type:"path" help:"A backup, - for standard input, DIR/ for the latest backup in DIR, or the data directory of a stopped node."`
}

func (c *verifyCmd) Run(ctx context.Context) error {
	in, err := openBackup(ctx, c.Path, "")
	if errors.Is(err, errIsDirectory) {
		contents, err := untilInterrupted(ctx, func() (recovery.Contents, error) { return inspect(c.Path) })
		if errors.Is(err, fs.ErrNotExist) && !persistence.Owns(filepath.Join(c.Path, "raft.db")) {
			return fmt.Errorf("%w. Nor does it hold a backup that tenure backup DIR/ has written", err)
		}
		if err == nil {
			fmt.Printf("%s is sound. %s\n", c.Path, describeContents(contents))
		}
		return err
	}
	if err != nil {
		return err
	}
	defer in.Close()
	summary, err := verifyBackup(ctx, in, in.size)
	if errors.Is(err, errInterrupted) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s is not a sound backup: %w", in.name, err)
	}
	_, err = fmt.Fprintf(in.messages(), "%s is a sound backup: %s.\n", in.name, describeBackup(summary))
	return err
}

// openBackup is openInput, but takes a directory that tenure backup DIR/ has filled for its latest backup.
func openBackup(ctx context.Context, path, passwordFile string) (input, error) {
	isNode := persistence.Owns(filepath.Join(path, "raft.db"))
	backups, _ := backupfile.Series{Dir: path}.Paths() // there are none unless it is a directory
	if len(backups) > 0 && !isNode && path != "-" {
		path = backups[len(backups)-1]
	}
	return openInput(ctx, path, "a backup", passwordFile)
}

// verifyBackup reads a whole backup, whose size is -1 if it is not known.
func verifyBackup(ctx context.Context, file io.Reader, size int64) (backupfile.Summary, error) {
	bar := newProgress("Checking", cmp.Or(size, -1), progressbar.OptionShowBytes(true))
	defer bar.Close()
	return untilInterrupted(ctx, func() (backupfile.Summary, error) { return backupfile.Verify(io.TeeReader(file, lenientWriter{bar})) })
}

func describeBackup(s backupfile.Summary) string {
	text := fmt.Sprintf("%d keys", s.Keys)
	if s.Users > 0 {
		text += " and " + english.Plural(s.Users, "user", "")
	}
	text += " in " + humanize.IBytes(uint64(s.Size))
	if s.Compression != "" {
		text += fmt.Sprintf(" (%s, from %s)", s.Compression, humanize.IBytes(uint64(s.PlainSize)))
	}
	if s.Time == 0 {
		return text + ", never changed"
	}
	return text + ", last changed at " + time.UnixMilli(s.Time).UTC().Format(timeLayout)
}

const timeLayout = "2006-01-02 15:04:05.000 MST"

func inspect(dir string) (recovery.Contents, error) {
	bar := newProgress("Checking", -1, progressbar.OptionShowBytes(false))
	defer bar.Close()
	return recovery.Inspect(dir)
}

func describeContents(contents recovery.Contents) string {
	if contents.Index == 0 {
		return fmt.Sprintf("It is that of %s, which is in no cluster yet.", contents.Name)
	}
	text := fmt.Sprintf("It is that of %s, in cluster %s of %s.\nIts log ends at entry %d of term %d",
		contents.Name, contents.Cluster, strings.Join(contents.Members.Names(), ", "), contents.Index, contents.Term)
	if !contents.Time.IsZero() {
		text += ", and its last write is of " + contents.Time.Format(timeLayout)
	}
	text += "."
	if contents.Applied > 0 {
		text += fmt.Sprintf("\nIt shows that a member has applied the log up to entry %d.", contents.Applied)
	}
	if contents.Crashes > 0 {
		text += fmt.Sprintf("\n%s died while it applied %s. Deaths in a row: %d.", contents.Name, contents.Crashed, contents.Crashes)
	}
	return text
}
