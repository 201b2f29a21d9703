package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/fsm/backup"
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
		contents, err := untilInterrupted(ctx, func() (recovery.Contents, error) { return inspect(c.Path) })
		if err == nil {
			fmt.Printf("%s is sound. %s\n", c.Path, describeContents(contents))
		}
		return err
	}
	summary, _, err := verifyBackup(ctx, file)
	if errors.Is(err, errInterrupted) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s is not a sound backup: %w", c.Path, err)
	}
	_, err = fmt.Printf("%s is a sound backup: %s.\n", c.Path, summary)
	return err
}

// openToRead opens a file. It can be interrupted, because opening a named pipe waits for a writer.
func openToRead(ctx context.Context, path string) (*os.File, error) {
	return untilInterrupted(ctx, func() (*os.File, error) { return os.Open(path) })
}

// verifyBackup reads a file from its start, and describes it.
func verifyBackup(ctx context.Context, file *os.File) (summary string, size int64, err error) {
	size, err = file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", 0, err
	}
	if beginsLikeRDB(file) {
		return "", 0, errors.New("it is an RDB file, which tenure import --from loads")
	}
	bar := newProgress("Checking", max(size, 1), progressbar.OptionShowBytes(true))
	defer bar.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	info, err := backup.Verify(io.TeeReader(io.NewSectionReader(file, 0, size), bar))
	if ctx.Err() != nil {
		return "", 0, errInterrupted
	}
	taken := time.UnixMilli(info.Time).UTC().Format(timeLayout)
	return fmt.Sprintf("%d keys in %s, last changed at %s", info.Keys, humanize.IBytes(uint64(size)), taken), size, err
}

func beginsLikeRDB(file io.ReaderAt) bool {
	start := make([]byte, len("VALKEY0"))
	n, _ := file.ReadAt(start, 0) // the check of a backup reports any error
	return bytes.HasPrefix(start[:n], []byte("REDIS0")) || bytes.HasPrefix(start[:n], []byte("VALKEY0"))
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
