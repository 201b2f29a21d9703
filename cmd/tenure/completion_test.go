package main

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// suggested returns the words for the end of a line, or else the kind of path.
func suggested(line string) []string {
	found := suggest(newParser(new(cli)).Model.Node, strings.Split(line, " "))
	if found.kind != suggestWords {
		return []string{string(found.kind)}
	}
	var texts []string
	for _, word := range found.words {
		texts = append(texts, word.text)
	}
	return texts
}

func TestSuggestions(t *testing.T) {
	for line, want := range map[string]string{
		"re":                                "restore recover",
		"_":                                 "",
		"member ":                           "list remove",
		"member nosuch ":                    "",
		"member remove ":                    "",
		"member list --j":                   "--json",
		"completion ":                       "bash zsh fish",
		"version ":                          "--help",
		"version -- ":                       "",
		"serve --log-f":                     "--log-format",
		"serve --log-format ":               "text json",
		"serve --log-format=j":              "json",
		"serve --log-level ":                "debug info warn error",
		"serve --join-only --log-format j":  "json",
		"serve --join-only=":                "true false",
		"serve --maxmemory-policy allkeys-": "allkeys-lru allkeys-lfu allkeys-random allkeys-lrm",
		"serve --listen ":                   "",
		"serve --nosuch=":                   "",
		"serve --dir ":                      "directories",
		"serve --tls-cert=a=b":              "files",
		"export --for redis-7.2":            "redis-7.2",
		"import --from ":                    "files",
		"export ":                           "files",
		"export --addr db1:6379 ":           "files",
		"export --addr=db1:6379 ":           "files",
		"export --accept-loss ":             "files",
		"export --password --addr ":         "files",
		"export -- --acc":                   "files",
		"export out.rdb out":                "",
		"restore - in":                      "",
	} {
		if got := strings.Join(suggested(line), " "); got != want {
			t.Errorf("after %q: got %q, want %q", line, got, want)
		}
	}
}

func TestEveryFlagIsSuggestedWithValuesThatItTakes(t *testing.T) {
	for _, command := range newParser(new(cli)).Model.Leaves(true) {
		names := suggested(command.Path() + " -")
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			if !slices.Contains(names, "--"+flag.Name) {
				t.Errorf("%s: --%s is not suggested", command.Path(), flag.Name)
			}
			parsed, parsesText := reflect.New(flag.Target.Type()).Interface().(encoding.TextUnmarshaler)
			if !parsesText {
				continue
			}
			for _, word := range valuesOf(flag.Value).words {
				if err := parsed.UnmarshalText([]byte(word.text)); err != nil {
					t.Errorf("%s --%s: %v", command.Path(), flag.Name, err)
				}
			}
		}
	}
}
