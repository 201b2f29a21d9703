// Package bench measures three Tenure nodes with default settings against a yardstick: Redis with
// two asynchronous replicas, all syncing every write. It also measures two systems whose promises
// are closer to Tenure's: the same Redis with WAITAOF after each write, and three members of etcd.
//
// Each benchmark prints a Markdown table, or adds rows to the summary that ends the run. None judges
// a figure. Run them with scripts/bench.sh, on a machine that has nothing else to do.
package bench
