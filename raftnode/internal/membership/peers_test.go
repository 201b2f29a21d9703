package membership

import (
	"slices"
	"strings"
	"testing"
)

func TestParsePeersForgivesTyping(t *testing.T) {
	want := Peers{{"n1", "db-1.example:7101"}, {"n2", "[::1]:7102"}}
	for _, list := range []string{
		"n1=db-1.example:7101,n2=[::1]:7102",
		" n1 = db-1.example:7101 , n2=[::1]:7102, ",
		"n1=db-1.example:7101,\r\n\tn2=[::1]:7102,,\r\n",
	} {
		if got, err := ParsePeers(list); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", list, got, err)
		}
	}
}

func TestParsePeersNamesTheFault(t *testing.T) {
	for list, want := range map[string]string{
		"h:1":             "want name=host:port",
		"n1=h:1 n2=h:2":   "commas between peers",
		"n1=h":            "missing port",
		"n1=h:0":          `"0" is not a port`,
		"n1=h:http":       `"http" is not a port`,
		"n1=:1":           `"" is not a host`,
		"n1=tcp://h:1":    "too many colons",
		"=h:1":            `"" is not a node name`,
		"a/b=h:1":         `"a/b" is not a node name`,
		"n1=h:1,n1=h:2":   "n1 is listed twice",
		"n1=h:1,n2=h:1":   "the same address",
		`"n1=h:1,n2=h:2"`: "is not a node name",
	} {
		if _, err := ParsePeers(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", list, err, want)
		}
	}
}
