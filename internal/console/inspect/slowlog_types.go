package inspect

// A SlowlogQuery asks for the node's slow log.
type SlowlogQuery struct{}

// A SlowlogResult has the latest 128 slow commands, newest first.
type SlowlogResult struct {
	// Now is the node's wall clock in Unix milliseconds, as are the entries' times.
	Now     int64       `json:"now,string"`
	Entries []SlowEntry `json:"entries,omitempty"`
	// ThresholdUsec is the shortest wait that is logged, or -1 if none is. It needs +config|get.
	ThresholdUsec *int64   `json:"threshold_usec,string,omitempty"`
	Denied        []Denial `json:"denied,omitempty"`
}

// A SlowEntry is a command for which a client waited long.
type SlowEntry struct {
	ID   int64 `json:"id"`
	Time int64 `json:"time,string"` // in whole seconds
	Usec int64 `json:"usec"`
	// Args begins with the command's name. The node has shortened them, and removed passwords.
	Args       []Text `json:"args"`
	Client     string `json:"client"` // its address
	ClientName Text   `json:"client_name"`
}
