// Package portability holds only tests. Replicas may run on different processors, so these look through fsm and the
// packages below it for arithmetic whose result could depend on the processor.
package portability
