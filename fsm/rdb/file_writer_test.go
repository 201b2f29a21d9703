package rdb_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// fileWithEntry returns a file with one stream, whose one value has that length.
func fileWithEntry(t *testing.T, reader rdb.Release, length int) (file string, suitsOnlyReader bool) {
	t.Helper()
	id := rdb.ID{Ms: 1}
	var out strings.Builder
	w := rdb.NewFileWriter(&out, reader)
	err := w.Key("k", 0, rdb.Stream{
		Header:  rdb.StreamHeader{Length: 1, Added: 1, FirstID: id, LastID: id},
		Entries: slices.Values([]rdb.Entry{{ID: id, Fields: []string{"f", strings.Repeat("v", length)}}}),
	})
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String(), w.SuitsOnlyReader()
}

func TestAFileHasTheHeaderAndTheItemSizesOfItsReader(t *testing.T) {
	const disputedLength = 16378
	for _, c := range []struct {
		reader rdb.Release
		header string
		pads   bool
	}{
		{rdb.Redis.Release(6, 2), "REDIS0009", true}, {rdb.Release{}, "REDIS0014", false},
		{rdb.Valkey.Release(8, 1), "REDIS0011", true}, {rdb.Valkey.Release(9, 0), "VALKEY080", true}, {rdb.Valkey.Release(9, 1), "VALKEY080", false},
	} {
		shorter, shorterIsSpecial := fileWithEntry(t, c.reader, disputedLength-1)
		file, isSpecial := fileWithEntry(t, c.reader, disputedLength)
		if padded := len(file) == len(shorter)+2; !strings.HasPrefix(file, c.header) || padded != c.pads || isSpecial != c.pads || shorterIsSpecial {
			t.Errorf("%v: header %.9q, padded %t, only for it %t and %t", c.reader, file, padded, isSpecial, shorterIsSpecial)
		}
	}
}

func TestAFileSumTellsAWholeFile(t *testing.T) {
	file, _ := fileWithEntry(t, rdb.Release{}, 10)
	for data, want := range map[string]bool{file: true, "": false, file[:len(file)-1]: false, strings.Replace(file, "v", "w", 1): false} {
		var sum rdb.FileSum
		_, _ = sum.Write([]byte(data))
		if sum.IsWhole() != want || sum.Size() != int64(len(data)) {
			t.Errorf("%q is whole: %t, in %d bytes", data, sum.IsWhole(), sum.Size())
		}
	}
}

func TestAFileWithARefusedValueGetsNoEnd(t *testing.T) {
	var out strings.Builder
	w := rdb.NewFileWriter(&out, rdb.Redis.Release(7, 2))
	_ = w.Key("k", 0, rdb.Collection{Kind: rdb.KindHash, FirstDeadline: 1})
	if err := w.Close(); !errors.Is(err, rdb.ErrUnsupported) || out.Len() > 0 {
		t.Errorf("closing gives %v, after %q", err, out.String())
	}
}
