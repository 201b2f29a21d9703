package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// serverError is an error reply, as go-redis reports one.
type serverError string

func (e serverError) Error() string { return string(e) }
func (serverError) RedisError()     {}

const (
	errClusterDown = serverError("CLUSTERDOWN no leader")
	errUncertain   = serverError("UNCERTAIN no answer")
)

// expectError checks that err contains wantError, or is nil if there is none.
func expectError(t *testing.T, err error, wantError string) {
	t.Helper()
	if (err == nil) != (wantError == "") || err != nil && !strings.Contains(err.Error(), wantError) {
		t.Errorf("got the error %v, want %q", err, wantError)
	}
}

func TestItemChecks(t *testing.T) {
	it := item{key: "k", deadline: 100}
	there, gone := reading{"k", 100}, reading{"", absent}
	early, across, late := span{90, 99}, span{100, 100}, span{101, 110}
	for name, c := range map[string]struct {
		seen      reading
		during    span
		wantError string
	}{
		"alive":                  {there, early, ""},
		"expired":                {gone, late, ""},
		"last millisecond":       {there, across, ""},
		"due during the reads":   {gone, across, ""},
		"due between the reads":  {reading{"k", absent}, across, ""},
		"back after it was gone": {reading{"", 100}, across, "has the value"},
		"overdue":                {there, late, "past its deadline"},
		"overdue value":          {reading{"k", absent}, late, "past its deadline"},
		"lost":                   {gone, early, "is lost"},
		"wrong value":            {reading{"x", 100}, early, "has the value"},
		"deadline moved":         {reading{"k", 101}, early, "moved from 100 to 101"},
		"deadline dropped":       {reading{"k", -1}, early, "moved from 100 to -1"},
	} {
		t.Run(name, func(t *testing.T) { expectError(t, it.check(c.seen, c.during), c.wantError) })
	}
}

func TestCounterChecks(t *testing.T) {
	faulted, survivor := &node{name: "n1"}, &node{name: "n2"}
	for name, c := range map[string]struct {
		on        *node
		replies   []int64
		failure   error
		final     int64
		wantError string
	}{
		"exact":                   {survivor, []int64{1, 2}, nil, 2, ""},
		"lost":                    {survivor, []int64{1, 2}, nil, 1, "is 1 after 2"},
		"doubled":                 {survivor, []int64{1, 2}, nil, 3, "is 3 after 2"},
		"reply repeats":           {survivor, []int64{1, 1}, nil, 1, "answered 1 after 1"},
		"reply skips":             {survivor, []int64{1, 3}, nil, 3, "answered 3 after 1"},
		"survivor sees an error":  {survivor, []int64{1}, errClusterDown, 1, "got an error"},
		"refused":                 {faulted, []int64{1}, errClusterDown, 1, ""},
		"refused but applied":     {faulted, []int64{1}, errClusterDown, 2, "is 2 after 1"},
		"uncertain and applied":   {faulted, []int64{1}, errUncertain, 2, ""},
		"hung up and not applied": {faulted, []int64{1}, io.EOF, 1, ""},
		"hung up and doubled":     {faulted, []int64{1}, io.EOF, 3, "is 3 after 1"},
	} {
		t.Run(name, func(t *testing.T) {
			k := counter{node: c.on, key: "k"}
			for _, reply := range c.replies {
				k.record(reply, nil)
			}
			if c.failure != nil {
				k.record(0, c.failure)
			}
			expectError(t, k.check(c.final, faulted), c.wantError)
		})
	}
}

func TestOnlyClusterDownIsARefusal(t *testing.T) {
	n := &node{name: "n1"}
	expectError(t, expectClusterDown(n, redis.NewStringResult("", errClusterDown)), "")
	for _, err := range []error{nil, redis.Nil, errUncertain, errors.New("i/o timeout")} {
		expectError(t, expectClusterDown(n, redis.NewStringResult("old", err)), "did not answer CLUSTERDOWN")
	}
}
