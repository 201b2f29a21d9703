package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A shardDisplay is a reshard.Observer. It shows progress as a bar on a terminal, and otherwise as a line
// now and then. It ignores failures to print.
type shardDisplay struct {
	terminal bool
	bar      *progressbar.ProgressBar // nil while none is drawn
	lastLine time.Time
}

func newShardDisplay() *shardDisplay {
	return &shardDisplay{terminal: term.IsTerminal(int(os.Stderr.Fd())), lastLine: time.Now()}
}

func (d *shardDisplay) Say(text string) {
	if d.bar != nil {
		_ = d.bar.Clear()
	}
	fmt.Println(text)
	d.lastLine = time.Now()
}

func (d *shardDisplay) Progress(moved, total int) {
	switch {
	case d.terminal:
		if d.bar == nil {
			d.bar = newProgress("Moving slots", int64(total), progressbar.OptionSetPredictTime(false))
		}
		_ = d.bar.Set(moved)
	case time.Since(d.lastLine) >= statusInterval:
		d.Say(fmt.Sprintf("%d%% of %d slots moved.", 100*moved/total, total))
	}
}

func (d *shardDisplay) close() {
	if d.bar != nil {
		_ = d.bar.Clear()
	}
}
