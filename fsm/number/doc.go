// Package number reads and writes floating-point numbers exactly as Redis does.
//
// Redis uses two kinds. Scores are C doubles: see [ParseDouble] and [FormatDouble]. INCRBYFLOAT
// and timeouts use the x87's 80-bit format: see [LongDouble]. The results become replicated
// state, so they must be the same on every CPU and with every release of Go.
package number
