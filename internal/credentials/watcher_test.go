package credentials

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A site is a Watcher whose looks the test takes, at times of its own choosing.
type site struct {
	*Watcher
	t   *testing.T
	dir string
	now time.Time
	log bytes.Buffer
}

// newSite takes the names of files, each followed by its contents.
func newSite(t *testing.T, files ...string) *site {
	t.Helper()
	s := &site{Watcher: new(Watcher), t: t, dir: t.TempDir(), now: time.Now()}
	s.write(files...)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) write(files ...string) {
	s.t.Helper()
	for file := range slices.Chunk(files, 2) {
		s.must(os.MkdirAll(filepath.Dir(s.path(file[0])), 0o700))
		s.must(os.WriteFile(s.path(file[0]), []byte(file[1]), 0o600))
	}
}

// pass looks now, and twice more as a time passes. It returns what that logged.
func (s *site) pass(d time.Duration) string {
	s.look(s.logger(), s.now, false)
	for range 2 {
		s.now = s.now.Add(d / 2)
		s.look(s.logger(), s.now, false)
	}
	return s.logged()
}

func (s *site) hangUp() string {
	s.look(s.logger(), s.now, true)
	return s.logged()
}

func (s *site) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&s.log, nil)) }

func (s *site) logged() string {
	defer s.log.Reset()
	return s.log.String()
}

// expectLine wants one line with all the phrases, or no line if there are none.
func expectLine(t *testing.T, log string, phrases ...string) {
	t.Helper()
	lacks := func(phrase string) bool { return !strings.Contains(log, phrase) }
	if strings.Count(log, "\n") != min(1, len(phrases)) || slices.ContainsFunc(phrases, lacks) {
		t.Errorf("the log has %q, want %q", log, phrases)
	}
}

func (s *site) watchPassword(path string) *string {
	s.t.Helper()
	inUse := new(string)
	s.must(s.AddPassword(path, func(password string) { *inUse = password }))
	return inUse
}

func TestEveryWayOfReplacingAFileIsSeen(t *testing.T) {
	for name, replace := range map[string]func(*site){
		"in place": func(s *site) { s.write("password", "two") },
		"by rename": func(s *site) {
			s.write("new", "\ufefftwo\r\n")
			s.must(os.Rename(s.path("new"), s.path("password")))
		},
		"as Kubernetes does": func(s *site) {
			s.write("second/password", "two")
			s.must(os.Symlink("second", s.path("..new")))
			s.must(os.Rename(s.path("..new"), s.path("..data")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "first/password", "one")
			s.must(os.Symlink("first", s.path("..data")))
			s.must(os.Symlink("..data/password", s.path("password")))
			inUse := s.watchPassword(s.path("password"))
			expectLine(t, s.pass(time.Second))
			replace(s)
			expectLine(t, s.pass(time.Second), "INFO", "reloaded --requirepass-file", s.path("password"))
			if *inUse != "two" {
				t.Errorf("the password is %q", *inUse)
			}
		})
	}
}

func TestAFileThatIsBeingWrittenWaitsUnlessThereIsASignal(t *testing.T) {
	s := newSite(t, "password", "one")
	inUse := s.watchPassword(s.path("password"))
	for _, part := range []string{"", "hun", "hunter"} {
		s.write("password", part)
		expectLine(t, s.pass(settling/2))
	}
	if status := s.Statuses()[0]; *inUse != "one" || !status.Pending {
		t.Errorf("the password is %q, with %+v", *inUse, status)
	}
	s.write("password", "hunter2")
	log := s.hangUp()
	if *inUse != "hunter2" || strings.Contains(log, "hunter2") || s.Statuses()[0].Pending {
		t.Errorf("the password is %q, and the log has %q", *inUse, log)
	}
}

func TestABadFileIsReportedOnceAndKeepsTheOldValue(t *testing.T) {
	for cause, spoil := range map[string]func(*site){
		"no such file": func(s *site) { s.must(os.Remove(s.path("password"))) },
		"is empty":     func(s *site) { s.write("password", "\n") },
		"one line":     func(s *site) { s.write("password", "a\nb\n") },
		"not UTF-8":    func(s *site) { s.write("password", "\xff\xfea\x00") },
		"than 4096":    func(s *site) { s.write("password", strings.Repeat("x", MaxSecret+1)) },
		"than 4194304": func(s *site) { s.must(os.Truncate(s.path("password"), 2*maxFile)) },
		"a regular file": func(s *site) {
			s.must(syscall.Mkfifo(s.path("pipe"), 0o600))
			s.must(os.Rename(s.path("pipe"), s.path("password")))
		},
	} {
		t.Run(cause, func(t *testing.T) {
			s := newSite(t, "password", "one")
			inUse := s.watchPassword(s.path("password"))
			spoil(s)
			expectLine(t, s.pass(patience), "ERROR", "the old one stays in use", s.path("password"), cause)
			expectLine(t, s.pass(time.Hour))
			expectLine(t, s.hangUp(), cause)
			if failure := s.Statuses()[0].Failure; *inUse != "one" || !strings.Contains(failure, cause) {
				t.Errorf("the password is %q, and the failure %q", *inUse, failure)
			}
			s.must(os.RemoveAll(s.path("password")))
			s.write("password", "one")
			expectLine(t, s.pass(time.Second), "again holds what is in use")
			if status := s.Statuses()[0]; status.Failure != "" || status.Pending {
				t.Errorf("got %+v", status)
			}
		})
	}
}

func TestAPipeIsReadOnlyOnce(t *testing.T) {
	s := newSite(t)
	r, w, err := os.Pipe()
	s.must(err)
	defer r.Close()
	_, err = w.WriteString("piped\n")
	s.must(err)
	s.must(w.Close())
	inUse := s.watchPassword(fmt.Sprint("/dev/fd/", r.Fd()))
	expectLine(t, s.pass(time.Hour)+s.hangUp())
	if *inUse != "piped" {
		t.Errorf("the password is %q", *inUse)
	}
}

func TestRunActsOnASignalAndEndsWithItsContext(t *testing.T) {
	s := newSite(t, "password", "one")
	used := make(chan string, 2)
	s.must(s.AddPassword(s.path("password"), func(password string) { used <- password }))
	ctx, cancel := context.WithCancel(t.Context())
	hangups := make(chan os.Signal)
	go func() {
		defer cancel()
		hangups <- syscall.SIGHUP
		_ = os.WriteFile(s.path("new"), []byte("two"), 0o600)
		_ = os.Rename(s.path("new"), s.path("password"))
		hangups <- syscall.SIGHUP
		s.ForMembers()
	}()
	s.Run(ctx, s.logger(), hangups)
	if len(used) != 2 || <-used != "one" || <-used != "two" {
		t.Errorf("the log has %q", s.logged())
	}
}

func TestTheFileOfClusterSecrets(t *testing.T) {
	const old, fresh = "the secret that is in use now", "the secret that comes next"
	for _, test := range []struct {
		saved, cause string
		want         []string
	}{
		{saved: old + "\n" + fresh, want: []string{old, fresh}},
		{saved: "\ufeff" + old + "\r\n\r\n\ufeff " + fresh + " \r\n", want: []string{old, fresh}},
		{saved: fresh + "\n" + fresh + "\n", want: []string{fresh}},
		{saved: old + "\n" + old + " and a long suffix\n", want: []string{old, old + " and a long suffix"}},
		{saved: old + "\nshort\n", cause: "at least 16 bytes"},
		{saved: old + "\n" + fresh + "\n" + fresh + "!", cause: "one line or two"},
		{saved: old + "\n# rotated in January by ops\n", cause: "takes no comments"},
		{saved: "#" + old + "\n" + fresh, cause: "takes no comments"},
		{saved: "#" + fresh, want: []string{"#" + fresh}},
		{saved: old[:20], cause: "ends in the middle of a secret"},
		{saved: old + fresh + "\n", cause: "two secrets on one line"},
	} {
		s := newSite(t, "secret", old)
		var inUse []string
		s.must(s.AddClusterSecrets(s.path("secret"), func(secrets []string) error { inUse = secrets; return nil }))
		s.write("secret", test.saved)
		log := s.hangUp()
		if test.cause != "" {
			test.want = []string{old}
		}
		expectLine(t, log, test.cause)
		if !slices.Equal(inUse, test.want) || strings.Contains(log, "the secret that") {
			t.Errorf("%q gives %q, and logs %q", test.saved, inUse, log)
		}
	}
}

func TestMembersAreComparedWithoutShowingTheirSecrets(t *testing.T) {
	members := map[string][]Status{}
	for name, secrets := range map[string][]string{"n1": {"old", "new"}, "n2": {"new", "old"}, "n3": {"old", "typo"}} {
		w := new(Watcher)
		w.AddFixed(ClusterSecret, secrets...)
		members[name] = w.ForMembers()
	}
	members["n1"][0].Failure = "it is empty"
	want := []Warning{
		{Flag: ClusterSecret, Text: "n1 keeps its old --cluster-secret, as the new one is bad: it is empty.", Unsettled: true},
		{Flag: ClusterSecret, Text: "The members differ in --cluster-secret: A and B on n1, n2; A and C on n3.", Unsettled: true},
	}
	if got := Compare(members, time.Now()); !slices.Equal(got, want) || !slices.Equal(members["n3"][0].Holds, []string{"A", "C"}) {
		t.Errorf("got %+v, and %+v", got, members)
	}
}

func TestTagsAreComputedBeforeAMemberAsks(t *testing.T) {
	var w Watcher
	computed := false
	w.sources = []*source{{statuses: []Status{{tags: []func() string{func() string { computed = true; return "" }}}}}}
	w.publish()
	if !computed {
		t.Error("the first member to ask would have to wait for the tag")
	}
}
