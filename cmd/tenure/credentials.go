package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/protocol"
)

type credentialsCmd struct {
	Remote remoteFlags `embed:""`
}

func (*credentialsCmd) Help() string {
	return `Letters stand for passwords and secrets, and say only which of them are the same.

It fails if a member does not answer or has not loaded a changed file, if a certificate is out of date, or if the members
differ in password, secrets or authorities. So it tells when they have all taken a step of a rotation.`
}

func (c *credentialsCmd) Run(ctx context.Context) error {
	report, err := c.Remote.report(ctx)
	if err != nil {
		return err
	}
	if report.Shard != "" {
		fmt.Printf("This covers only shard %s. Before the next step of a rotation, run it on every other shard too.\n\n", report.Shard)
	}
	if err := printCredentials(report.Members); err != nil {
		return err
	}
	err = unsettled(report, func(credentials.Flag) bool { return true })
	for _, m := range report.Members {
		if m.MemberStats == nil {
			err = errors.Join(err, fmt.Errorf("%s does not answer. If it runs, it may share no secret or authority with %s, as the log of either would say", m.Name, report.SeenBy))
		} else if len(m.Credentials) == 0 && slices.ContainsFunc(report.Members, hasCredentials) {
			err = errors.Join(err, fmt.Errorf("%s has no credentials, or runs a release that cannot reload them", m.Name))
		}
	}
	for _, warning := range report.CredentialWarnings {
		if warning.Urgent {
			err = errors.Join(err, errors.New(warning.Text))
		} else if !warning.Unsettled {
			fmt.Printf("\n%s\n", warning.Text)
		}
	}
	if len(report.Members) == 0 {
		return problems(report)
	}
	return err
}

func hasCredentials(m protocol.MemberReport) bool { return len(m.Credentials) > 0 }

func printCredentials(members []protocol.MemberReport) error {
	var rows []string
	for _, m := range members {
		for _, s := range m.Credentials {
			ends := "-"
			if s.Ends != nil {
				ends = s.Ends.NotAfter.UTC().Format(time.RFC3339)
			}
			rows = append(rows, strings.Join([]string{s.Flag.Name(), m.Name, s.Loaded.UTC().Format(time.RFC3339), ends, strings.Join(s.Holds, ", ")}, "\t"))
		}
	}
	if len(rows) == 0 {
		_, err := fmt.Println("No member reports a password, secret or certificate.")
		return err
	}
	slices.Sort(rows)
	return printTable(slices.Insert(rows, 0, "FLAG\tMEMBER\tLOADED\tENDS\tHOLDS"))
}

// unsettled returns what shows that a change to a credential has not taken effect on all the members that
// answer, or nil. It covers the credentials that match.
func unsettled(report protocol.ClusterReport, match func(credentials.Flag) bool) (err error) {
	for _, m := range report.Members {
		for _, s := range m.Credentials {
			if match(s.Flag) && s.Pending && s.Failure == "" {
				err = errors.Join(err, fmt.Errorf("%s has yet to load its new %s", m.Name, s.Flag.Name()))
			}
		}
	}
	for _, warning := range report.CredentialWarnings {
		if match(warning.Flag) && warning.Unsettled {
			err = errors.Join(err, errors.New(warning.Text))
		}
	}
	return err
}
