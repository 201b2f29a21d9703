package number

import "testing"

func TestParseBytes(t *testing.T) {
	for arg, want := range map[string]int64{"0": 0, "7b": 7, "01kb": 1024, "2K": 2000, "3Mb": 3 << 20, "4g": 4e9, "5GB": 5 << 30, "2GiB": 2 << 30} {
		if got, err := ParseBytes(arg); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", arg, got, err, want)
		}
	}
	for _, arg := range []string{"", "kb", "-1", "+1", "1.5gb", "1 kb", "1ki", "1tb", "9223372036854775808", "8589934592gb"} {
		if got, err := ParseBytes(arg); err == nil {
			t.Errorf("%q: got %d", arg, got)
		}
	}
}
