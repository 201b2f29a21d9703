package clustertest

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// freeze makes a directory's files read-only, and returns the contents of all that is in it.
func freeze(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			files[path] = ""
			return err
		}
		files[path] = readFile(t, path)
		return os.Chmod(path, 0o400)
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestTheDirectoryOfEveryReleaseGivesABackupOfItsData(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob("testdata/formats/*")
	n := loneNode(t)
	for _, fixture := range fixtures {
		dir, file := t.TempDir(), filepath.Join(t.TempDir(), "backup")
		unzip(t, filepath.Join(fixture, "node.zip"), dir)
		before := freeze(t, dir)
		succeed(t, "backup", file, "--from-dir", dir)
		succeed(t, "restore", "--force", file, "--addr", n.Addr)
		if diff := cmp.Diff(readFile(t, filepath.Join(fixture, "contents.txt")), listing(t, n.Addr)); diff != "" {
			t.Errorf("%s (-then +now):\n%s", fixture, diff)
		}
		if !maps.Equal(before, freeze(t, dir)) {
			t.Errorf("%s: the directory has changed", fixture)
		}
	}
}

func TestABackupOfAStoppedNodeHasItsWholeLogAndSaysWhatIsInDoubt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 2})
	leader, follower := c.Leader(), c.Followers()[0]
	leader.Expect("ACL SETUSER app on", "OK")
	follower.Expect("SET acknowledged v", "OK")
	file := filepath.Join(t.TempDir(), "backup")
	fail(t, "in use by another process", "backup", file, "--from-dir", follower.Dir)
	c.KillAll()
	// Without this record, which a power cut can lose, nothing shows that the last entry was committed.
	if err := os.Remove(filepath.Join(follower.Dir, "applying")); err != nil {
		t.Fatal(err)
	}
	fail(t, "put the backup elsewhere", "backup", filepath.Join(follower.Dir, "backup"), "--from-dir", follower.Dir)
	said := succeed(t, "backup", file, "--users", "--compress", "--from-dir", follower.Dir)
	expectPhrases(t, said, "What may be extra", "What may be missing", "tenure verify DIR", "1 keys and 2 users")

	n := loneNode(t)
	succeed(t, "restore", file, "--users", "--addr", n.Addr)
	n.Expect("GET acknowledged", "v")
	n.Expect("ACL USERS", "[app default]")

	_, doubtful, _ := strings.Cut(said, "\n  entry ")
	index, _, _ := strings.Cut(doubtful, " ")
	expectPhrases(t, succeed(t, "backup", file, "--from-dir", follower.Dir, "--before-entry", index), "What is left out: entries "+index+" to")
}
