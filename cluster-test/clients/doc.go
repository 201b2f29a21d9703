// Package clients tests Tenure with unmodified Redis libraries and tools. Its tests skip
// unless run.sh, which installs and builds those, starts them.
//
// The folders go, java, node and python hold one program for each library, at a pinned
// version, with default options unless a comment says why not. A program has some of these modes:
//
//	check HOST:PORT
//
// runs recipes against one empty server, prints a line for each, and exits with an error at
// the first that fails. The same code must pass on Redis and through a follower.
//
//	leases HOST:PORT
//
// does the same for commands that only Tenure has: a wait for a lease that times out, and
// transactions that ONCE and FENCED govern.
//
//	failover MASTER-NAME HOST:PORT,HOST:PORT,HOST:PORT CLIENT-NAME
//
// connects once, in the library's Sentinel mode. For n = 1, 2, ... it sends
// SET failover:n n EX 600, prints "ack n" or "err n message", and waits 5 ms. It exits with
// status 0 when its standard input closes. The test kills the node that it uses.
//
//	cluster HOST:PORT
//	cluster-leases HOST:PORT
//	cluster-writes HOST:PORT PREFIX
//
// do the same three things through the library's cluster client, which is given one node of three
// shards. The keys of the last are PREFIX:n. In node and python, these modes are programs of their own.
//
// Without shards, the program for socket.io differs: its arguments are the addresses of two nodes, one for each
// of its app servers.
//
// # Web applications
//
// Express, Django and Spring Session each have an application, which keeps its sessions in Tenure
// and sets no timeout. Its last arguments are HOST:PORT HTTP-PORT. It serves these paths on
// 127.0.0.1 until it is killed:
//
//	/login  starts a session for the user ada, and answers with the session's ID
//	/read   answers with the session's user, or with nothing
//	/write  does the same, and changes the session if it has a user
//
// # Snippets
//
// Each block of code under "In your language" in docs/recipes.md is part of a program named
// snippet, whose last arguments are HOST:PORT REQUEST-ID... It calls the block's function for
// the user ada and each ID, and prints a line with the result or the error.
package clients
