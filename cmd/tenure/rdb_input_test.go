package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
)

func TestFromNamesAFileOrAServer(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"snapshot", "old:6379", "saved@noon"} {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir("redis", 0o700); err != nil {
		t.Fatal(err)
	}
	for isFile, all := range map[bool]string{
		true:  `- snapshot saved@noon ./old:6379 dump.rdb DUMP.RDB dump.rbd dump.rdb.gz /dev/fd/63 backups/latest . C:\data\dump 10:30.rdb`,
		false: "old:6379 old:6379/0 old redis cache.example.com 10.0.0.5 [::1]:6379 redis://old/a.rdb :se/cret@old user:se/cret@old:6379",
	} {
		for from := range strings.FieldsSeq(all) {
			if (sourceFlags{From: " " + from + "\n"}).isFile() != isFile {
				t.Errorf("isFile of %s is not %t", from, isFile)
			}
		}
	}
}

func TestAnUnknownHostWithoutAPortMayBeAMistypedFile(t *testing.T) {
	cause := fmt.Errorf("the source: %w", &net.DNSError{Name: "dmup", Err: "no such host"})
	for from, want := range map[string]string{
		"dmup": "--from: dmup: no such file, and no host of that name was found", "dmup:6379": cause.Error(),
	} {
		if got := (sourceFlags{From: from}).explainUnknownHost(cause); got.Error() != want {
			t.Errorf("%s: got %v, want %s", from, got, want)
		}
	}
}
