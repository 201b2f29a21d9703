// Package clients tests Tenure with unmodified Redis libraries and tools. Its tests skip
// unless run.sh, which installs and builds those, starts them.
//
// The folders go, java, node and python hold one program for each library, at a pinned
// version, with default options unless a comment says why not. A program has two modes:
//
//	check HOST:PORT
//
// runs recipes against one empty server, prints a line for each, and exits with an error at
// the first that fails. The same code must pass on Redis and through a follower.
//
//	failover MASTER-NAME HOST:PORT,HOST:PORT,HOST:PORT CLIENT-NAME
//
// connects once, in the library's Sentinel mode. For n = 1, 2, ... it sends
// SET failover:n n EX 600, prints "ack n" or "err n message", and waits 5 ms. It exits with
// status 0 when its standard input closes. The test kills the node that it uses.
//
// The program for socket.io differs: its arguments are the addresses of two nodes, one for each
// of its app servers.
package clients
