package web

import "github.com/tenuredb/tenure/internal/credentials"

func (s scrape) credentials(statuses []credentials.Status) {
	for _, status := range statuses {
		s.boolean("reload_failed", "the flag's file is bad, so that this node keeps what it held before", status.Failure != "", label{"file", string(status.Flag)})
		if status.Ends != nil {
			s.gauge("certificate_expiry_timestamp_seconds", "Is the Unix time at which the certificate or authority that this node is using expires.",
				float64(status.Ends.NotAfter.Unix()), label{"certificate", string(status.Flag)})
		}
	}
}
