package clustertest

import (
	"path/filepath"
	"testing"

	"github.com/tenuredb/tenure/internal/resptest"
)

func TestUsersAreSavedAndRestoredByThoseWhoMay(t *testing.T) {
	t.Parallel()
	n, dir := loneNode(t), t.TempDir()
	plain, file := filepath.Join(dir, "plain"), filepath.Join(dir, "users")
	s := openSession(t, n.Addr)
	as := func(user string) string { return "--addr=redis://" + user + ":pw@" + n.Addr }
	s.lines("SET k old", "ACL SETUSER admin on >pw %R~* +backup", "ACL SETUSER zoe on >pw ~z:* &news +get (%W~log +set)")
	fail(t, "acl|list", "backup", file, "--users", as("admin"))
	succeed(t, "backup", plain, as("admin"))
	s.lines("ACL SETUSER admin +acl|list")
	expectPhrases(t, succeed(t, "backup", file, "--users", as("admin")), "1 keys and 3 users")
	users := func() string { return resptest.Format(s.do("ACL", "LIST")) }
	saved := users()

	s.lines("SET k live", "ACL SETUSER zoe >other allkeys", "ACL SETUSER admin allkeys", "ACL SETUSER default (~x +get)")
	for _, lacking := range []string{"-multi", "-exec", "-acl|setuser"} {
		s.lines("ACL SETUSER admin +multi +exec +acl|setuser " + lacking)
		before := users()
		expectPhrases(t, fail(t, "nothing was changed", "restore", file, "--force", "--users", as("admin")), "needs +acl|setuser +multi +exec")
		if users() != before {
			t.Errorf("with %s, the users became %s", lacking, users())
		}
	}
	fail(t, "the backup has no users", "restore", plain, "--force", "--users", "--addr", n.Addr)
	fail(t, "Add --force", "restore", file, "--users", as("default"))
	n.Expect("GET k", "live")

	s.lines("ACL SETUSER admin +acl|setuser")
	changed := users()
	expectPhrases(t, succeed(t, "restore", file, "--force", as("admin")), "users were not restored")
	if users() != changed {
		t.Errorf("without --users, they became %s", users())
	}
	// admin loses the right to ACL SETUSER, although zoe comes later in the backup.
	succeed(t, "restore", file, "--force", "--users", as("admin"))
	if users() != saved {
		t.Errorf("the users are %s, and were %s", users(), saved)
	}
	n.Expect("GET k", "old")

	// The backup's default user is nopass, which must not open a cluster that has a password.
	s.lines("ACL SETUSER other on", "ACL SETUSER default >pw")
	expectPhrases(t, succeed(t, "restore", file, "--force", "--users", as("default")), `no password for "default"`, `not in the backup: "other"`)
	fail(t, "wants a password", "backup", plain, "--addr", n.Addr)
}

func TestARestoreSaysHowManyUsersItHasRestored(t *testing.T) {
	t.Parallel()
	n, file := loneNode(t), filepath.Join(t.TempDir(), "backup")
	s := openSession(t, n.Addr)
	s.lines("ACL SETUSER ada on", "ACL SETUSER bob on", "SET k v")
	succeed(t, "backup", file, "--users", "--addr", n.Addr)
	s.lines("ACL DELUSER ada bob", "FLUSHALL")
	// A name with a space is queued, and refused only when it is applied.
	spoiled := relay(t, listenAnywhere(t), n.Addr, func(args []string) []string {
		if len(args) > 2 && args[2] == "bob" {
			args[2] = "b b"
		}
		return args
	})
	fail(t, `the data was restored, but 2 of the 3 users were restored: the first to be refused was "bob"`, "restore", file, "--users", "--addr", spoiled)
	n.Expect("ACL USERS", "[ada default]")
	n.Expect("GET k", "v")
}

// The files of testdata/backups are of the data of format 8. Never write one again.
func TestEveryKindOfBackupOpens(t *testing.T) {
	t.Parallel()
	want := readFile(t, "testdata/formats/8/contents.txt")
	for _, name := range []string{"users", "users.zst"} {
		file, _ := filepath.Abs(filepath.Join("testdata", "backups", name))
		n := loneNode(t)
		succeed(t, "restore", "--force", "--users", file, "--addr", n.Addr)
		if got := listing(t, n.Addr); got != want {
			t.Errorf("%s holds\n%s", name, got)
		}
		for _, user := range []string{"snapshot", "log"} {
			openSession(t, n.Addr).lines("AUTH "+user+" password", "GET string:log")
		}
	}
}
