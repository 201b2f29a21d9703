package inspect

// A LeasesQuery asks for one page of the leases that are held.
type LeasesQuery struct {
	DB     int    `json:"db"`
	Cursor string `json:"cursor,omitempty"`
}

// A LeasesResult has about 100 leases at most. It may have none, and still a cursor.
type LeasesResult struct {
	Now    int64   `json:"now,string"`
	Leases []Lease `json:"leases,omitempty"`
	Cursor string  `json:"cursor,omitempty"`
	// Progress is the part of the database that has been searched, from 0 to 1.
	Progress float64  `json:"progress"`
	Denied   []Denial `json:"denied,omitempty"`
}

// A Lease is one that is held.
type Lease struct {
	Key      Text  `json:"key"`
	Owner    Text  `json:"owner"`
	Token    int64 `json:"token,string"`
	Deadline int64 `json:"deadline,string"`
}
