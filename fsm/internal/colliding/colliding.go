// Package colliding makes names that have one XXH3 hash, for tests.
//
// XXH3 hashes 17 to 32 bytes as two blocks of 16. It multiplies the halves of a block, after it has
// combined each half with a public constant by exclusive or. A first half that equals its constant makes
// the product zero, whatever the second half is.
package colliding

import "fmt"

// cancelling is the constant for the first eight bytes.
const cancelling = "\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe"

// Name returns one of 100 million names of 32 bytes that all have the same hash. They sort as their
// numbers do.
func Name(number int) string { return name(cancelling, number) }

// Ordinary is like Name, but the hashes differ.
func Ordinary(number int) string { return name("ordinary", number) }

func name(prefix string, number int) string {
	return fmt.Sprintf("%s%08d:sixteen-bytes-:", prefix, number)
}
