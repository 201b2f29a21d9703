// Package contract is the command line that every client program has. The package
// cluster-test/clients describes it.
package contract

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A Program exercises one library, whose client has the type C.
type Program[C any] struct {
	Connect  func(addr string) (C, error)
	Checks   []Check[C]
	Leases   []Check[C]
	Discover func(master string, sentinels []string, clientName string) (C, error)
	Set      func(ctx context.Context, client C, key, value string, ttl time.Duration) error
	// Cluster is the Run of a [Cluster].
	Cluster func(args []string) bool
}

// A Check ends the program, through Must or Equal, if the server is wrong.
type Check[C any] struct {
	Name string
	Run  func(ctx context.Context, client C)
}

const (
	patience = 30 * time.Second
	interval = 5 * time.Millisecond
)

// Main runs the mode that the command line names.
func (p Program[C]) Main() {
	log.SetFlags(log.Lshortfile)
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "check":
		check(Must(p.Connect(args[1])), p.Checks)
	case len(args) == 2 && args[0] == "leases":
		check(Must(p.Connect(args[1])), p.Leases)
	case len(args) == 4 && args[0] == "failover":
		write(Must(p.Discover(args[1], strings.Split(args[2], ","), args[3])), p.Set, "failover")
	case !p.Cluster(args):
		log.Fatal("usage: check HOST:PORT | leases HOST:PORT | failover MASTER-NAME HOST:PORT,... CLIENT-NAME\n" +
			"       cluster HOST:PORT | cluster-leases HOST:PORT | cluster-writes HOST:PORT PREFIX")
	}
}

func check[C any](client C, checks []Check[C]) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, check := range checks {
		check.Run(ctx, client)
		fmt.Println("ok", check.Name)
	}
}

func write[C any](client C, set func(context.Context, C, string, string, time.Duration) error, prefix string) {
	go func() {
		Must(io.Copy(io.Discard, os.Stdin))
		os.Exit(0)
	}()
	for n := 1; ; n++ {
		value := strconv.Itoa(n)
		if err := set(context.Background(), client, prefix+":"+value, value, 600*time.Second); err != nil {
			fmt.Println("err", n, strings.Join(strings.Fields(err.Error()), " "))
		} else {
			fmt.Println("ack", n)
		}
		time.Sleep(interval)
	}
}

// Must returns the value, unless there is an error.
func Must[T any](value T, err error) T {
	if err != nil {
		fail("%v", err)
	}
	return value
}

// OK requires that there is no error.
func OK(err error) {
	if err != nil {
		fail("%v", err)
	}
}

// Equal requires deeply equal values.
func Equal[T any](got, want T) {
	if !reflect.DeepEqual(got, want) {
		fail("got %v, want %v", got, want)
	}
}

// Refused requires an error that begins with a code.
func Refused(err error, code string) {
	if err == nil || !strings.HasPrefix(err.Error(), code+" ") {
		fail("got %v, want %s", err, code)
	}
}

// Near requires a TTL, in seconds, that was set to want during this run.
func Near(got, want int64) {
	if got > want || got < want-int64(patience.Seconds()) {
		fail("the TTL is %d, want nearly %d", got, want)
	}
}

// Eventually polls until the condition holds.
func Eventually(ctx context.Context, what string, holds func() bool) {
	for !holds() {
		if ctx.Err() != nil {
			fail("waited %v for %s", patience, what)
		}
		time.Sleep(interval)
	}
}

// fail reports the line that called its caller.
func fail(format string, args ...any) {
	_ = log.Output(3, fmt.Sprintf(format, args...))
	os.Exit(1)
}
