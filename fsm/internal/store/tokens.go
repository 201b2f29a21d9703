package store

import "github.com/tenuredb/tenure/fsm/reply"

const (
	// tokenLimit is above every token, so that a double holds any of them exactly.
	tokenLimit = 1 << 53
	// tokensPerMilli is how far time alone raises the tokens. Unless leases are granted faster than that,
	// a cluster that has lost its counter still hands out higher tokens than before.
	tokensPerMilli = 1024
	// MaxRaisedToken is the highest value that an operator may give the counter. It leaves a trillion tokens.
	MaxRaisedToken = tokenLimit - 1<<40
)

// NextToken returns the fencing token for the next lease. It does not use the token up.
func (tx *Tx) NextToken() (int64, error) {
	switch {
	case tx.Now() >= MaxRaisedToken/tokensPerMilli:
		return 0, reply.Generic.Errorf("cluster time, %d, is too far ahead for a token below 2^53: correct the clocks, and run tenure clock rewind", tx.Now())
	case tx.Shared.LastToken >= tokenLimit-1:
		return 0, reply.Generic.Errorf("all tokens below 2^53 have been used")
	}
	return max(tx.Shared.LastToken+1, tx.Now()*tokensPerMilli), nil
}

// RaiseLastToken makes every later token higher than one.
func (tx *Tx) RaiseLastToken(token int64) { tx.Shared.LastToken = max(tx.Shared.LastToken, token) }
