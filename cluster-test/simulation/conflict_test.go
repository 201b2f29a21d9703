package simulation

import "time"

// cutPowerWithinConflict leaves the leader with an entry that the others replace. It loses power after it has
// dropped that entry, and before it has synced another. Random faults seldom hit that moment.
func cutPowerWithinConflict(s *stage) {
	s.awaitEqualLogs()
	deposed := s.old.running()
	undo := s.network.Partition(s.old.name, names(s.followers)...)
	s.beginWrite(s.old)
	time.Sleep(10 * electionSyncTime)
	s.command(s.followers[0], "INCR", "n")
	hold := s.old.disk.HoldNextAppend()
	undo()
	select {
	case <-deposed.truncated:
	case <-time.After(10 * electionTimeout):
		s.violate(progress, "%s has dropped no entry", s.old)
	}
	cutPower(s.old)
	hold.Release()
	s.start(s.old)
	s.heal()
}
