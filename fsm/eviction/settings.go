package eviction

// Settings are the values of the parameters about memory.
type Settings struct {
	// MaxMemory is the size of the data past which keys are evicted, or writes refused. It is 0 for no limit.
	MaxMemory int64
	Policy    Policy
	// Samples is how many keys the leader looks at for each one that it evicts.
	Samples int64
	// LogFactor says how slowly a key's frequency rises. It falls by 1 for each DecayMinutes without a use,
	// unless that is 0.
	LogFactor, DecayMinutes int64
}

// Defaults returns Redis's defaults.
func Defaults() Settings { return Settings{Samples: 5, LogFactor: 10, DecayMinutes: 1} }

// Limit returns MaxMemory, but no more than a size that no data reaches. So sums with it cannot overflow.
func (s *Settings) Limit() int64 { return min(s.MaxMemory, 1<<61) }

// Evicts reports whether there is a limit, and keys are evicted at it.
func (s *Settings) Evicts() bool { return s.MaxMemory > 0 && s.Policy != NoEviction }

// Flags are the settings that a node's flags give.
type Flags struct {
	MaxMemory int64
	Policy    Policy
}
