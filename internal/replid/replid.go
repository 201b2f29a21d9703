// Package replid makes and recognises the replication IDs that a cluster gives to Redis replicas.
//
// A Redis replica shows its master's ID as its own, and passes it on to its own replicas. So the ID of any
// server tells whether that server is, perhaps through others, a replica of a given cluster.
package replid

import (
	"crypto/rand"
	"crypto/sha1"
	"encoding/hex"
	"strings"
)

// An ID has 40 hex digits, as in Redis. These are the bytes that its two parts encode.
const (
	prefixBytes = 8
	randomBytes = 12
)

// New returns a new replication ID for the cluster whose raft_cluster_id is clusterID.
func New(clusterID string) string {
	var random [randomBytes]byte
	rand.Read(random[:])
	return prefix(clusterID) + hex.EncodeToString(random[:])
}

// IsOf reports whether id was made by [New] for that cluster.
func IsOf(id, clusterID string) bool { return strings.HasPrefix(id, prefix(clusterID)) }

func prefix(clusterID string) string {
	sum := sha1.Sum([]byte(clusterID))
	return hex.EncodeToString(sum[:prefixBytes])
}
