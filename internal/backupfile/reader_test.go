package backupfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// sample returns a backup of keys of 100 bytes each, without and with its two users.
func sample(t *testing.T, keys int) (plain, withUsers string) {
	t.Helper()
	d := fsmtest.New(1000)
	d.Do("ACL", "SETUSER", "app", "on", ">secret", "~app:*", "+get")
	for i := range keys {
		d.Do("SET", strconv.Itoa(i), strings.Repeat("v", 100))
	}
	var a, b strings.Builder
	if err := errors.Join(d.Machine.WriteBackup(&a), d.Machine.WriteBackupWithUsers(&b)); err != nil {
		t.Fatal(err)
	}
	return a.String(), b.String()
}

func withZstd(t *testing.T, data string) string {
	t.Helper()
	var out strings.Builder
	err := Compress(&out, func(w io.Writer) error {
		_, err := io.WriteString(w, data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func withGzip(t *testing.T, data string) string {
	t.Helper()
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, data)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryKindOfFileHoldsTheSameData(t *testing.T) {
	plain, withUsers := sample(t, 3)
	const skippable = "\x50\x2a\x4d\x18\x01\x00\x00\x00?"
	for name, test := range map[string]struct {
		file, compression string
		users             int
	}{
		"plain":         {plain, "", 0},
		"users":         {withUsers, "", 2},
		"zstd":          {withZstd(t, withUsers), "zstd", 2},
		"zstd in parts": {skippable + withZstd(t, plain[:9]) + withZstd(t, plain[9:]), "zstd", 0},
		"gzip":          {withGzip(t, plain), "gzip", 0},
		"both":          {withGzip(t, withZstd(t, withUsers)), "gzip", 2},
	} {
		r, err := Open(iotest.OneByteReader(strings.NewReader(test.file)))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if data, err := io.ReadAll(r); err != nil || string(data) != plain {
			t.Errorf("%s: the data is %q, %v", name, data, err)
		}
		s, err := Verify(strings.NewReader(test.file))
		if err != nil || s.Keys != 3 || s.Users != test.users || s.Compression != test.compression || s.Size != int64(len(test.file)) {
			t.Errorf("%s: %+v, %v", name, s, err)
		}
	}
	if strings.Contains(withUsers, "secret") {
		t.Error("the file has a password")
	}
}

func TestAFileThatIsCutOrGoesOnIsRefused(t *testing.T) {
	_, withUsers := sample(t, 1)
	for name, file := range map[string]string{"plain": withUsers, "zstd": withZstd(t, withUsers), "gzip": withGzip(t, withUsers)} {
		for size := range len(file) {
			if _, err := Verify(strings.NewReader(file[:size])); err == nil {
				t.Errorf("%s: %d of %d bytes pass", name, size, len(file))
			}
		}
		if _, err := Verify(strings.NewReader(file + "Wrote it.\n")); err == nil {
			t.Errorf("%s: passes with a line after it", name)
		}
	}
}

func TestEveryByteOfTheUsersIsChecked(t *testing.T) {
	plain, withUsers := sample(t, 0)
	for i := range len(withUsers) - len(plain) {
		damaged := []byte(withUsers)
		damaged[i] ^= 1
		if _, err := Verify(bytes.NewReader(damaged)); err == nil {
			t.Errorf("a change to byte %d passes", i)
		}
	}
}

func TestAnotherKindOfFileIsNamed(t *testing.T) {
	for want, file := range map[string]string{
		"tenure import --from":   withGzip(t, "REDIS0012"),
		"xz -d":                  "\xfd7zXZ\x00",
		"window of over 128 MiB": "\x28\xb5\x2f\xfd\x00\x90\x01\x00\x00", // a frame with a window of 256 MiB
		"does not begin like":    withGzip(t, withGzip(t, withGzip(t, ""))),
	} {
		if _, err := Verify(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACopyIsWholeOnlyIfItSucceeds(t *testing.T) {
	_, file := sample(t, 6000) // of several chunks
	var whole strings.Builder
	if s, err := Copy(&whole, iotest.HalfReader(strings.NewReader(file))); err != nil || s.Keys != 6000 || whole.String() != file {
		t.Fatalf("copied %d of %d bytes: %+v, %v", whole.Len(), len(file), s, err)
	}
	middle := len(file) / 2
	for name, source := range map[string]io.Reader{
		"damaged":               strings.NewReader(file[:middle] + "?" + file[middle+1:]),
		"cut":                   strings.NewReader(file[:len(file)-1]),
		"longer":                io.MultiReader(strings.NewReader(file), strings.NewReader("?")),
		"failing after its end": io.MultiReader(strings.NewReader(file), iotest.ErrReader(io.ErrClosedPipe)),
	} {
		var out strings.Builder
		_, err := Copy(&out, source)
		if err == nil || out.Len() == len(file) || !strings.HasPrefix(file, out.String()) {
			t.Errorf("%s: copied %d of %d bytes, %v", name, out.Len(), len(file), err)
		}
	}
}
