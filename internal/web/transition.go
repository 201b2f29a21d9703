package web

import "net"

// NewTrips is the old name of NewRequestDurations.
func NewTrips() RequestDurations { return NewRequestDurations() }

// Limit is the old name of LimitListener.
func Limit(ln net.Listener) net.Listener { return LimitListener(ln) }
