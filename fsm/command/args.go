package command

import "strconv"

// Args are the arguments of a command, after its name.
type Args []string

// Key returns the first argument, which for most commands is the key.
func (a Args) Key() string { return a[0] }

// Size adds up their lengths.
func (a Args) Size() (bytes int) {
	for _, arg := range a {
		bytes += len(arg)
	}
	return bytes
}

// ParseInt reads an integer as strictly as Redis does: no plus sign, no leading
// zero, no space. It fails with ErrNotInteger.
func ParseInt(s string) (int64, error) {
	n, err := strconv.ParseInt(s[:min(len(s), 21)], 10, 64)
	if err != nil || len(s) > 20 || s[0] == '+' || s[0] == '0' && len(s) > 1 || s[0] == '-' && s[1] == '0' {
		return 0, ErrNotInteger
	}
	return n, nil
}

// Keyword returns arg in upper case, to be compared with the names of options.
// Only ASCII letters change, and text too long to be an option gives "".
func Keyword(arg string) string {
	var upper [32]byte
	if len(arg) > len(upper) {
		return ""
	}
	changed := false
	for i := range len(arg) {
		upper[i] = arg[i]
		if 'a' <= arg[i] && arg[i] <= 'z' {
			upper[i], changed = arg[i]-'a'+'A', true
		}
	}
	if !changed {
		return arg
	}
	return string(upper[:len(arg)])
}

func lowerASCII(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c - 'A' + 'a'
	}
	return c
}

// addInt returns a+b, or errOverflow.
func addInt(a, b int64) (int64, error) {
	sum := a + b
	if (sum > a) != (b > 0) {
		return 0, errOverflow
	}
	return sum, nil
}
