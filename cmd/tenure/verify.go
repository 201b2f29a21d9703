package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/raftnode/recovery"
)

type verifyCmd struct {
	Path string `arg:"" type:"path" help:"A backup, or the data directory of a stopped node."`
}

func (c *verifyCmd) Run(ctx context.Context) error {
	file, err := openToRead(ctx, c.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		h, err := untilInterrupted(ctx, func() (recovery.Contents, error) { return inspect(c.Path) })
		if err == nil {
			fmt.Printf("%s is sound. %s\n", c.Path, describeContents(h))
		}
		return err
	}
	summary, _, err := verifyBackup(ctx, file)
	if errors.Is(err, errInterrupted) {
		return err
	} else if err != nil {
		return fmt.Errorf("%s is not a sound backup: %w", c.Path, err)
	}
	_, err = fmt.Printf("%s is a sound backup: %s.\n", c.Path, summary)
	return err
}

// openToRead can be interrupted, as the opening of a named pipe waits for a writer.
func openToRead(ctx context.Context, path string) (*os.File, error) {
	return untilInterrupted(ctx, func() (*os.File, error) { return os.Open(path) })
}

// verifyBackup reads a file from its start, and describes it.
func verifyBackup(ctx context.Context, file *os.File) (summary string, size int64, err error) {
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return "", 0, err
	}
	bar := newProgress("Checking", max(size, 1), progressbar.OptionShowBytes(true))
	defer bar.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	info, err := command.VerifyBackup(io.TeeReader(io.NewSectionReader(file, 0, size), bar))
	if ctx.Err() != nil {
		return "", 0, errInterrupted
	}
	taken := time.UnixMilli(info.Time).UTC().Format(timeLayout)
	return fmt.Sprintf("%d keys in %s, last changed at %s", info.Keys, humanize.IBytes(uint64(size)), taken), size, err
}

const timeLayout = "2006-01-02 15:04:05.000 MST"

func inspect(dir string) (recovery.Contents, error) {
	bar := newProgress("Checking", -1, progressbar.OptionShowBytes(false))
	defer bar.Close()
	return recovery.Inspect(dir)
}

func describeContents(h recovery.Contents) string {
	if h.Index == 0 {
		return fmt.Sprintf("It is that of %s, which is in no cluster yet.", h.Name)
	}
	text := fmt.Sprintf("It is that of %s, in cluster %s of %s.\nIts log ends at entry %d of term %d",
		h.Name, h.Cluster, strings.Join(h.Members.Names(), ", "), h.Index, h.Term)
	if !h.Time.IsZero() {
		text += ", and its last write is of " + h.Time.Format(timeLayout)
	}
	text += "."
	if h.Applied > 0 {
		text += fmt.Sprintf("\nIt shows that a member has applied the log up to entry %d.", h.Applied)
	}
	if h.Crashes > 0 {
		text += fmt.Sprintf("\n%s died while it applied %s. Deaths in a row: %d.", h.Name, h.Crashed, h.Crashes)
	}
	return text
}
