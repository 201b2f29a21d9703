package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/internal/aclload"
)

// maxUsersShown bounds the list of the users that a backup lacks.
const maxUsersShown = 10

// planUsers checks that the backup's users can be restored, and changes nothing. The plan is nil without --users.
func (c *restoreCmd) planUsers(ctx context.Context, o *redis.Options, users *acl.Users) (plan *aclload.Plan, _ error) {
	if !c.Users {
		return nil, nil
	}
	if users == nil {
		return nil, errors.New("the backup has no users, as it was taken without --users. To restore its data, leave out --users")
	}
	err := withConn(ctx, o, func(conn *redis.Conn) (err error) {
		plan, err = aclload.Check(ctx, conn, users, o.Username)
		return err
	})
	return plan, err
}

// explainUsers explains the failure of a plan that was run after the data had been restored. err may be nil.
func explainUsers(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the data was restored, but %w. To restore both, run this again with --force", err)
}

// reportUsers says where the cluster's users differ from the backup's, after a restore that followed plan.
func reportUsers(users *acl.Users, plan *aclload.Plan) {
	if plan == nil {
		if users != nil {
			fmt.Fprintf(os.Stderr, "warning: the backup's users were not restored. To restore its %s too, add --users\n", english.Plural(len(users.Names()), "user", ""))
		}
		return
	}
	if plan.KeepsDefaultPasswords {
		fmt.Fprintln(os.Stderr, `note: the backup has no password for "default", so that user logs in as it did before the restore`)
	}
	if len(plan.Others) == 0 {
		return
	}
	var names []string
	for _, name := range plan.Others[:min(len(plan.Others), maxUsersShown)] {
		names = append(names, fmt.Sprintf("%q", name))
	}
	if len(plan.Others) > maxUsersShown {
		names = append(names, fmt.Sprintf("and %d more", len(plan.Others)-maxUsersShown))
	}
	fmt.Fprintln(os.Stderr, "note: the cluster keeps these users, which are not in the backup:", strings.Join(names, ", "))
}
