package keyspace

import "github.com/tenuredb/tenure/fsm/effects"

// RecordEffects makes the transaction tell r of each change. With nil, as at first, it tells nobody.
func (tx *Tx) RecordEffects(r effects.Recorder) { tx.effects = r }

// Effects returns the recorder, for the changes that are not to keys.
func (tx *Tx) Effects() effects.Recorder { return tx.effects }
