package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxSecret is the length in bytes of the longest password or cluster secret.
const maxSecret = 4096

// readSecret returns a secret that can be given as value, by the flag --NAME, or in the file at path, by
// the flag --NAME-file. It returns "" if neither was given. Its errors never contain the secret.
func readSecret(name, value, path string) (string, error) {
	switch {
	case value != "" && path != "":
		return "", fmt.Errorf("give --%s or --%[1]s-file, not both", name)
	case len(value) > maxSecret:
		return "", fmt.Errorf("--%s is longer than %d bytes", name, maxSecret)
	case path == "":
		return value, nil
	}
	line, err := readLine(path)
	if err != nil {
		return "", fmt.Errorf("--%s-file: %w", name, err)
	}
	return line, nil
}

// readLine reads a file that holds one line. It removes the white space around the line, and the byte
// order mark that some editors add.
func readLine(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSecret+1))
	line := string(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxSecret:
		return "", fmt.Errorf("%s is longer than %d bytes", path, maxSecret)
	case line == "":
		return "", fmt.Errorf("%s is empty", path)
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		return "", fmt.Errorf("%s is not UTF-8 text: save it as such", path)
	case strings.ContainsFunc(line, unicode.IsControl):
		return "", fmt.Errorf("%s must hold one line, without control characters", path)
	}
	return line, nil
}
