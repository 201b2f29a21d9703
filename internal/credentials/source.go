package credentials

import (
	"cmp"
	"log/slog"
	"slices"
	"time"
)

const (
	// settling is how long new contents must stay the same before they are taken to be whole.
	settling = 200 * time.Millisecond
	// patience is how long bad contents must stay before they are reported. A certificate and its key arrive
	// one after the other, and do not match in between.
	patience = 5 * time.Second
	// These are the times between two warnings of a certificate that will expire, and of one that has.
	remindOfEnd    = 24 * time.Hour
	remindOfExpiry = 10 * time.Minute
)

// A candidate is the parsed contents of a source's files.
type candidate struct {
	statuses []Status
	flaw     error
	// use puts them to use. If it fails, it has changed nothing.
	use func() error
}

// A source is files that are loaded together. Only the Watcher's goroutine uses it.
type source struct {
	flags []Flag // under which each file is reported
	parse func(files []File, now time.Time) (candidate, error)

	inUse    []File
	statuses []Status
	flaw     error // that the files had at the start, until it has been logged

	seen      []File // at the latest look
	seenSince time.Time
	reported  bool // whether seen has been logged as bad

	reminded map[Warning]time.Time
}

// look reads the files, and loads them if they are new and good. Unless it is forced, it first gives
// their writer time to finish. It reports whether they differ from those in use.
func (s *source) look(log *slog.Logger, now time.Time, forced bool) (differ bool) {
	files := make([]File, len(s.inUse))
	for i, f := range s.inUse {
		files[i] = f.reread()
	}
	if !slices.EqualFunc(files, s.seen, File.equal) {
		s.seen, s.seenSince, s.reported = files, now, false
	}
	differ = !slices.EqualFunc(files, s.inUse, File.equal)
	switch {
	case now.Sub(s.seenSince) < settling && !forced:
	case differ:
		s.load(log, files, now, forced)
	default:
		s.forgetFailures(log)
	}
	for i, status := range s.statuses {
		_, s.statuses[i].Pending = s.changed(status.Flag, files)
	}
	return differ
}

// load is tried again at every look, because a certificate that is not yet valid will become so.
func (s *source) load(log *slog.Logger, files []File, now time.Time, forced bool) {
	c, err := s.parse(files, now)
	err = cmp.Or(err, c.flaw)
	if err == nil {
		err = c.use()
	}
	if err != nil {
		if forced || !s.reported && now.Sub(s.seenSince) >= patience {
			s.fail(log, files, err)
		}
		return
	}
	for i, status := range c.statuses {
		status.Loaded = s.statuses[i].Loaded
		if path, changed := s.changed(status.Flag, files); changed {
			status.Loaded = now
			log.Info("reloaded --"+string(status.Flag), "file", path, "holds", status.summary())
		}
		s.statuses[i] = status
	}
	s.inUse = files
}

// changed returns the first of a flag's files that differs from the one in use.
func (s *source) changed(flag Flag, files []File) (path string, ok bool) {
	for i, f := range files {
		if s.flags[i] == flag && !f.equal(s.inUse[i]) {
			return f.path, true
		}
	}
	return "", false
}

func (s *source) fail(log *slog.Logger, files []File, cause error) {
	s.reported = true
	for i, status := range s.statuses {
		s.statuses[i].Failure = ""
		if path, changed := s.changed(status.Flag, files); changed {
			s.statuses[i].Failure = cause.Error()
			log.Error("cannot reload --"+string(status.Flag)+", so the old one stays in use", "file", path, "err", cause)
		}
	}
}

func (s *source) forgetFailures(log *slog.Logger) {
	for i, status := range s.statuses {
		if status.Failure != "" {
			s.statuses[i].Failure = ""
			log.Info("--" + string(status.Flag) + " again holds what is in use")
		}
	}
}

// remind logs what is wrong with the files in use, unless it has done so lately.
func (s *source) remind(log *slog.Logger, now time.Time) {
	if s.flaw != nil {
		log.Warn("started with a file that a reload would refuse", "err", s.flaw)
		s.flaw = nil
	}
	reminded := map[Warning]time.Time{}
	for _, status := range s.statuses {
		warning, ok := status.dateWarning(now)
		if !ok {
			continue
		}
		pause, write := remindOfEnd, log.Warn
		if warning.Urgent {
			pause, write = remindOfExpiry, log.Error
		}
		reminded[warning] = s.reminded[warning]
		if now.Sub(reminded[warning]) >= pause {
			reminded[warning] = now
			write("renew --"+string(status.Flag), "cause", warning.Text)
		}
	}
	s.reminded = reminded
}
