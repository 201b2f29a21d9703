package store

import (
	"errors"
	"slices"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// BeginStaging begins a restore, in the place of any other. A shard's slots then stay as they are until it ends.
func (tx *Tx) BeginStaging(id string) error {
	if tx.Shared.Shard.IsBusy() {
		return reply.Busy.Errorf("slots are moving to or from this shard")
	}
	tx.Shared.Staging = backup.NewStaging(id)
	return nil
}

// LoadStaging adds the next slice to the staged backup. A shard takes only its own keys.
func (tx *Tx) LoadStaging(slice string) error {
	staged := tx.Shared.Staging
	if s := tx.Shared.Shard; s != nil {
		staged.Keys.LoadOnly(&s.Owned)
	}
	return staged.Load(slice, tx.ClusterVersion)
}

// CheckStaging returns why the staged backup cannot be committed, or nil.
func (tx *Tx) CheckStaging() error {
	staged := tx.Shared.Staging
	if err := staged.Finish(); err != nil {
		return err
	}
	if tx.Shared.Shard != nil && UsesOtherDatabases(staged.Policies, &staged.Held) {
		return errors.New("it has policies or feeds outside database 0, which a shard lacks")
	}
	return CheckFeeds(&staged.Contents)
}

// UsesOtherDatabases reports whether there are policies or held expiries outside database 0.
func UsesOtherDatabases(policies *policy.Table, held *feed.Held) bool {
	return slices.ContainsFunc(policies[1:], func(s policy.Set) bool { return len(s.List) > 0 }) ||
		slices.ContainsFunc(held.Feeds(), func(id feed.ID) bool { return id.DB > 0 })
}

// CommitStaging replaces the keys and settings with those of the staged backup, which must be
// whole. The backup's scripts join those that are cached, and the counter of tokens never falls. Its
// libraries replace the cluster's, unless it is too old to have any. A shard other than the first keeps
// its policies and settings, until the first passes on the backup's.
func (tx *Tx) CommitStaging(forced bool) {
	staged := tx.Shared.Staging
	keys := staged.Keys.Len() // for a shard, the backup's header counts the keys of all
	tx.Replace(staged.Keys)
	tx.Journal.Restored(events.Restore{Time: staged.Info.Time, Keys: keys, Forced: forced})
	if tx.Shared.KeepsCommon() {
		tx.SetEventClasses(staged.Events)
		tx.Shared.Policies = staged.Policies
		tx.Shared.CommonChanged()
	}
	for _, id := range tx.Shared.Held.Feeds() {
		tx.dropHeld(id)
	}
	tx.Shared.Held, tx.Shared.Staging = staged.Held, nil
	tx.NumberHeld()
	tx.installHook()
	if staged.Info.Version.Has(versions.Shards) { // see CheckFeeds
		defer tx.Select(tx.Selected())
		tx.Select(0)
		tx.PersistFeeds()
	}
	tx.RaiseLastToken(staged.LastToken)
	if staged.Info.Version.Has(versions.Functions) {
		tx.Shared.Libraries = staged.Libraries
	}
	for _, source := range staged.Scripts.All() {
		tx.Shared.Scripts.Add(source)
	}
}
