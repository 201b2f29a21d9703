package persistence

// formerFields repeats CrashIndex and Crashes under their former names.
type formerFields struct{ Suspect, Deaths uint64 }

// ForgetSuspect is ForgetCrash.
func (s *Store) ForgetSuspect() { s.ForgetCrash() }
