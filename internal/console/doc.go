// Package console serves the web console: a page, and the JSON routes from which that draws itself.
//
// The console has no access of its own to the data. For each request it opens a RESP connection to its
// node, within the process, and logs in as the visitor. So the visitor's ACL rules apply as they would on
// the client port. The other end is a protocol.Server that only observes, and so refuses every write.
//
//	server.go    the routes, and the limits on HTTP clients
//	guard.go     what keeps other sites out
//	login.go     logging in and out; sessions.go remembers who has
//	api.go       a route's JSON and errors; pace.go bounds the work of all of them together
//	link.go      the connection to the node
//	inspect      the commands behind each route
//	assets       the page, served as it is written
//
// The routes are for that page, and are not part of Tenure's public interface.
package console
