package fsm_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// The folders of testdata stand for what users have on their disks. Never write them
// again, and never change these values: a release that fails here would replay an old
// log into other data. A new format gets a folder of its own: see TestWriteGolden.
//
// A log has every write command of its cluster version, transactions, and the outcomes
// of scripts. Each of its records is two strings:
// the members, comma-separated, and an entry. One of the two is empty.
var goldens = []golden{
	{
		"format1", 1252, "5e698f0af69c3f5ec4e7689459ba0a1d0c939fab", "13d09668fd39c41321785bc206760bceff66e662",
		"e9758f2f03c8aaf46a1dbf25a70fb8bbe55d32826a4cd742c1944d404b3d6212",
	},
	{
		"format2", 1252, "91cca9b2ed9d7e150e9598d708f89bc39cf58e7e", "5cec315f56687cf7262f0a8fb3e1cc66ca5e9a48",
		"f4bf1e90e51b41ff1c7cfd30975d19fadd4417788aca6a16898fc33357a6a1fb",
	},
	{
		"format3", 1752, "4bbcfaed9935daae5108410edc79ae418c743fe9", "7f32015168b612f731e03cb47abf71c7ebc3e535",
		"91d2eeca51cd439393103e037f29ddf15f853b9bff7e308350fe5a0e787fb2d2",
	},
	{
		"format4", 1752, "4bbcfaed9935daae5108410edc79ae418c743fe9", "7f32015168b612f731e03cb47abf71c7ebc3e535",
		"6885582ac7376b110819b3261a032b8158439c5302124f2caae37f558b75b03f",
	},
	{
		"format5", 1752, "4bbcfaed9935daae5108410edc79ae418c743fe9", "7f32015168b612f731e03cb47abf71c7ebc3e535",
		"6885582ac7376b110819b3261a032b8158439c5302124f2caae37f558b75b03f",
	},
	{
		"format6", 1752, "f84248632b5ea4a3e3a5f6a099128677df7a5886", "7812a335471c19568a24ba0870c42e95813bd00b",
		"1de947665d6e62e86e721a07b43593bc4a8da866b9f60863dd2ef92d2ef7982d",
	},
	{
		"format7", 2502, "5b5d93baa5df15e8225d77a48c61572773c5ce89", "ffdf23b04002d4ce3abf3165950f363d7b666707",
		"69be8dcce7d8c63dfb40a08130dbe71ad6fcd4830e4b82cb2b47fa79a3b02ff0",
	},
	{
		"format8", 2502, "6e3b5f70032bf8dcc31ac571bc3e74382deff4af", "48607bdafd2a34036d954815ab4426307904b51e",
		"df04d5c297e492abd1143cb3c2f76e226c3683fbbe9f4e96ddf1c827ad7a3ed6",
	},
	{
		"format9", 2502, "6e3b5f70032bf8dcc31ac571bc3e74382deff4af", "48607bdafd2a34036d954815ab4426307904b51e",
		"df04d5c297e492abd1143cb3c2f76e226c3683fbbe9f4e96ddf1c827ad7a3ed6",
	},
}

type golden struct {
	folder                      string
	snapshotIndex               int
	snapshotDigest, finalDigest string
	// history covers the digest after each entry, as later writes hide earlier ones.
	history string
}

func (g golden) read(t *testing.T, name string) []byte {
	t.Helper()
	file, err := os.Open("testdata/" + g.folder + "/" + name + ".gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func (g golden) log(t *testing.T) (log []record) {
	t.Helper()
	r := wire.NewReader(string(g.read(t, "log")))
	for r.More() {
		if members, entry := r.Text(), r.Text(); members != "" {
			log = append(log, record{members: strings.Split(members, ",")})
		} else {
			log = append(log, record{entry: []byte(entry)})
		}
	}
	if err := r.Finish(); err != nil {
		t.Fatal(err)
	}
	return log
}

func TestEveryFormatOpens(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	expect(t, "the last golden files", goldens[len(goldens)-1].folder, fmt.Sprint("format", versions.LatestFormat))
	for _, g := range goldens {
		t.Run(g.folder+" log", g.replayLog)
		t.Run(g.folder+" snapshot", g.openSnapshot)
	}
}

func (g golden) replayLog(t *testing.T) {
	m, history := fsm.New(), sha256.New()
	for _, r := range g.log(t) {
		r.apply(m, nobody)
		history.Write([]byte(m.Digest()))
	}
	expect(t, "the final digest", m.Digest(), g.finalDigest)
	expect(t, "the digests on the way", fmt.Sprintf("%x", history.Sum(nil)), g.history)
}

func (g golden) openSnapshot(t *testing.T) {
	log, data := g.log(t), g.read(t, "snapshot")
	m := restore(t, fsm.New(), data)
	expect(t, "the digest", m.Digest(), g.snapshotDigest)
	n := &node{Machine: m.Fork(), t: t, seq: 1 << 32}
	expect(t, "what it holds beside the data", n.read(0, "CONFIG GET notify-keyspace-events", "SCRIPT EXISTS "+command.ScriptSHA(knownScript)),
		"[notify-keyspace-events AKESTIV] [1]")
	expect(t, "its large collections, and a broken watch", n.speak(0, m.LastBatch("n1"), 0, "SELECT 3", "OBJECT ENCODING large-hash",
		"OBJECT ENCODING large-list", "OBJECT ENCODING large-set", "OBJECT ENCODING large-zset", "EXEC"),
		"OK hashtable quicklist hashtable skiplist nil")
	sameState(t, "against a replay", m, replay(log[:g.snapshotIndex]))
	// Until the cluster version rises, older members must be able to read what this one writes.
	expect(t, "it is written back unchanged", bytes.Equal(snapshot(m), data), true)

	for _, r := range log[g.snapshotIndex:] {
		r.apply(m, nobody)
	}
	expect(t, "the digest after the rest of the log", m.Digest(), g.finalDigest)
}
