package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/tenuredb/tenure/internal/follow"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	redrawInterval = 100 * time.Millisecond
	// statusInterval is how often a status line is printed where it cannot be redrawn.
	statusInterval = 5 * time.Second
	eraseLine      = "\r\x1b[K"
)

// A followDisplay is a follow.Observer that also shows the progress. On a terminal, that is one line below the
// messages. It ignores failures to print.
type followDisplay struct {
	terminal bool

	mu    sync.Mutex
	drawn bool // the cursor is at the end of a status line
}

func newFollowDisplay() *followDisplay {
	return &followDisplay{terminal: term.IsTerminal(int(os.Stderr.Fd()))}
}

func (d *followDisplay) Say(text string)  { d.print(os.Stdout, text+"\n") }
func (d *followDisplay) Warn(text string) { d.print(os.Stderr, "warning: "+text+"\n") }

func (d *followDisplay) print(to *os.File, text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drawn {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	d.drawn = false
	fmt.Fprint(to, text)
}

// draw replaces the status line. One that wrapped could not be erased, so it is cut to fit.
func (d *followDisplay) draw(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	d.drawn = true
	fmt.Fprint(os.Stderr, eraseLine+line)
}

// show reports the progress until ctx ends.
func (d *followDisplay) show(ctx context.Context, progress func() follow.Progress) {
	defer d.print(os.Stderr, "")
	var printed time.Time
	var before follow.Progress
	for announced := false; notify.Sleep(ctx, redrawInterval); {
		now := progress()
		switch {
		case now.Outage != nil && before.Outage == nil:
			d.Warn(describeOutage(now.Outage))
		case now.Outage == nil && before.Outage != nil:
			d.Say("The target answers again.")
		}
		if now.Stage == follow.Following && !announced {
			announced = true
			d.Say("The copy is whole and has caught up. To finish, stop the source's writes, and run tenure import --cut-over.")
		}
		switch {
		case d.terminal:
			d.draw(describeProgress(now))
		case now.Stage != before.Stage || time.Since(printed) >= statusInterval:
			printed = time.Now()
			d.print(os.Stdout, describeProgress(now)+"\n")
		}
		before = now
	}
}

func describeOutage(err error) string {
	return fmt.Sprintf("the target does not answer, and will be tried until it does: %v", err)
}

func describeProgress(p follow.Progress) (line string) {
	lag := fmt.Sprintf("lag %v, %s behind, %d writes read", p.Lag.Round(time.Millisecond), humanize.IBytes(uint64(p.Behind)), p.Commands)
	switch p.Stage {
	case follow.Connecting:
		line = "waiting for the source to send"
	case follow.Copying:
		line = fmt.Sprintf("copying: %d of about %d keys (%d%%)", p.Keys, p.SourceKeys, min(99, 100*p.Keys/max(1, p.SourceKeys)))
	case follow.CatchingUp:
		line = "catching up: " + lag
	case follow.Following:
		line = "following: " + lag
	}
	if p.Outage != nil {
		line += "; waiting for the target"
	}
	return line
}
