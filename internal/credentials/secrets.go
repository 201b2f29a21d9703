package credentials

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// minClusterSecret is the length in bytes of the shortest cluster secret. Anyone who can reach the peer
// port can test guesses offline, so a short secret would not last.
const minClusterSecret = 16

// A secret's tag is short and slow to compute. It tells two secrets apart, and gives little away.
const (
	tagBytes      = 3
	tagStretching = 100_000
)

func secretStatus(flag Flag, secrets ...string) Status {
	status := Status{Flag: flag}
	for _, secret := range secrets {
		status.tags = append(status.tags, sync.OnceValue(func() string {
			tag, _ := pbkdf2.Key(sha256.New, secret, []byte("tenure "+flag), tagStretching, sha256.Size) // it fails only for other lengths
			return hex.EncodeToString(tag[:tagBytes])
		}))
	}
	return status
}

// AddFixed adds a password or cluster secrets that no file holds, so that they are reported too.
func (w *Watcher) AddFixed(flag Flag, secrets ...string) {
	status := secretStatus(flag, secrets...)
	status.Loaded = time.Now()
	w.sources = append(w.sources, &source{statuses: []Status{status}})
	w.publish()
}

// AddPassword adds the file of the default user's password.
func (w *Watcher) AddPassword(path string, use func(password string)) error {
	return w.add([]Flag{Password}, []string{path}, func(files []File, _ time.Time) (candidate, error) {
		password, err := files[0].Line()
		if err != nil {
			return candidate{}, fmt.Errorf("--%s: %w", Password, err)
		}
		return candidate{statuses: []Status{secretStatus(Password, password)}, use: func() error { use(password); return nil }}, nil
	})
}

// AddClusterSecrets adds a file of one or two cluster secrets.
func (w *Watcher) AddClusterSecrets(path string, use func(secrets []string) error) error {
	var inUse []string
	return w.add([]Flag{ClusterSecret}, []string{path}, func(files []File, _ time.Time) (candidate, error) {
		secrets, err := files[0].lines(2, "one line or two")
		if err != nil {
			return candidate{}, fmt.Errorf("--%s: %w", ClusterSecret, err)
		}
		secrets = slices.Compact(secrets)
		for _, secret := range secrets {
			// A comment would be a secret that is easy to guess, and one that is commented out would stay valid.
			if len(secrets) > 1 && strings.HasPrefix(secret, "#") {
				return candidate{}, fmt.Errorf("--%s: %s has a line that begins with #. The file takes no comments, and neither of two secrets may look like one", ClusterSecret, path)
			}
			if err := CheckClusterSecret(secret); err != nil {
				return candidate{}, fmt.Errorf("--%s: each secret in %s %w", ClusterSecret, path, err)
			}
		}
		return candidate{
			statuses: []Status{secretStatus(ClusterSecret, secrets...)},
			flaw:     mangled(files[0], secrets, inUse),
			use: func() error {
				err := use(secrets)
				if err == nil {
					inUse = secrets
				}
				return err
			},
		}, nil
	})
}

// CheckClusterSecret returns an error that completes a sentence about the secret.
func CheckClusterSecret(secret string) error {
	if len(secret) < minClusterSecret {
		return fmt.Errorf("must have at least %d bytes. `openssl rand -hex 32` makes a good one", minClusterSecret)
	}
	return nil
}

// mangled finds the two accidents that turn a secret in use into another, and so would cut the node off.
func mangled(file File, secrets, inUse []string) error {
	last := secrets[len(secrets)-1]
	for _, old := range inUse {
		isJoined := func(secret string) bool {
			return strings.HasPrefix(secret, old) && len(secret) >= len(old)+minClusterSecret && !slices.Contains(inUse, secret)
		}
		switch {
		case slices.Contains(secrets, old):
		case strings.HasPrefix(old, last) && !slices.Contains(inUse, last) && strings.HasSuffix(string(file.data), last):
			return fmt.Errorf("%s ends in the middle of a secret that is in use", file.path)
		case slices.ContainsFunc(secrets, isJoined):
			return fmt.Errorf("%s seems to have two secrets on one line: put a line break between them", file.path)
		}
	}
	return nil
}
