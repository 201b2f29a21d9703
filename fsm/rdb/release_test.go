package rdb_test

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/rdb"
)

func TestReleasesAsPeopleTypeThem(t *testing.T) {
	for want, texts := range map[string][]string{
		"redis-6.2":  {"6", "6.2", "redis6.2.14"},
		"redis-7.0":  {"Redis 7", "7.x", "redis:7"},
		"redis-7.2":  {"7.2.4", "v7.2", " REDIS\u00a07.2\r\n", "redis_7.2.x", "Redis v7.2"},
		"valkey-7.2": {"valkey 7"},
		"valkey-8.0": {"valkey8", "Valkey-8.0.2"},
		"valkey-9.3": {"valkey-9.3"},
	} {
		for _, text := range texts {
			var got rdb.Release
			if err := got.UnmarshalText([]byte(text)); err != nil || got.Name() != want {
				t.Errorf("%q is %s, %v; want %s", text, got.Name(), err, want)
			}
		}
	}
	// 8.1 and 9 are Valkey's numbers, and a file for the nearest Redis would not load there.
	for _, text := range []string{"", "redis", "0", "5", "6.0", "8.1", "9", "72", "7,2", "valkey-10", "keydb-6.2"} {
		if got, err := rdb.ParseRelease(text); err == nil || !strings.Contains(err.Error(), "redis-8.8, valkey-7.2") {
			t.Errorf("%q is %v, %v; want the choices", text, got, err)
		}
	}
}

func TestVersionsOfReleases(t *testing.T) {
	want := []rdb.Version{9, 10, 11, 12, 12, 12, 12, 13, 14, 11, 11, 11, 80, 80}
	for i, release := range rdb.Releases() {
		if again, _ := rdb.ParseRelease(release.Name()); again != release || release.Version() != want[i] {
			t.Errorf("%v parses as %v and has version %d, want %d", release, again, release.Version(), want[i])
		}
	}
	if zero := (rdb.Release{}); zero.String() != "Redis 8.8" || zero.Version() != rdb.Redis88 {
		t.Errorf("the zero release is %v, of version %d", zero, zero.Version())
	}
}
