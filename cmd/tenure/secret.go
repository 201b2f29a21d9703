package main

import (
	"fmt"

	"github.com/tenuredb/tenure/internal/credentials"
)

// readSecret returns a secret that can be given as value, by the flag --NAME, or in the file at path, by
// the flag --NAME-file. It returns "" if neither was given. Its errors never contain the secret.
func readSecret(name, value, path string) (string, error) {
	if err := checkSecret(name, value, path); err != nil || path == "" {
		return value, err
	}
	line, err := readLine(path)
	if err != nil {
		return "", fmt.Errorf("--%s-file: %w", name, err)
	}
	return line, nil
}

// checkSecret checks the arguments of readSecret.
func checkSecret(name, value, path string) error {
	switch {
	case value != "" && path != "":
		return fmt.Errorf("give --%s or --%[1]s-file, not both", name)
	case len(value) > credentials.MaxSecret:
		return fmt.Errorf("--%s is longer than %d bytes", name, credentials.MaxSecret)
	}
	return nil
}

// readLine reads a file that holds one line.
func readLine(path string) (string, error) { return credentials.Read(path).Line() }
