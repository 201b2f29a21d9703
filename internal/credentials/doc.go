// Package credentials reads a node's password, cluster secrets and certificates, and keeps them up to date.
//
// A [Watcher] has one source for each group of files that must be taken together, such as a certificate
// and its key. It compares their contents several times a second, which sees a rename, a write in place
// and the swap of a symbolic link alike. New contents are loaded once they have stayed the same for a
// moment, or at once on SIGHUP. If they are bad, the old ones stay in use.
//
// Contents can be bad in two ways. An error, such as a key that does not match, leaves nothing to use, and
// stops a node from starting. A flaw, such as an expired certificate, only keeps the contents from replacing
// others. At the start there are no others, so the node logs the flaw and carries on.
//
// Each source describes what is in use as a [Status]. Members send those to each other, and [Compare] turns
// them into what an operator may see.
package credentials
