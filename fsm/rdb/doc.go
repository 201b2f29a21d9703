// Package rdb reads and writes values in the format of Redis's RDB files, which is also that of DUMP
// and FUNCTION DUMP. It knows nothing of the keyspace.
//
// A value is a [Type], and then a body whose layout the type decides. In a file, the key comes between
// the two. In a payload, a footer with a [Version] and a checksum follows them.
//
// # Reading
//
// A [Decoder] reads what Redis up to 8.8 and Valkey up to 9 write, except the values of modules and
// arrays. It passes a value on element by element, and holds only one string or one packed block, such as
// a listpack, at a time. Input is not trusted: no count decides an allocation, [Limits] bound every length,
// and an [Error] gives the cause and the offset.
//
// The decoder checks all that it can without remembering the elements. Its caller must look for
// duplicates, and match a group's pending entries with their owners.
//
// A [File] reads a whole file of any version, record by record, and no byte past its end. Where a payload would be
// refused, it skips the value and reads on: a module's value, an array, or one that is over a limit.
//
// # Writing
//
// An [Encoder] writes a value from iterators, in the oldest layout that holds it. It does not compress,
// and the same elements in the same order always give the same bytes.
//
// A [FileWriter] puts such values into a file for one [Release] of Redis or Valkey. A [Version] alone is not
// enough for that, as two releases that share one may disagree on a listpack.
package rdb
