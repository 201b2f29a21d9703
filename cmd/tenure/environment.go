package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
)

const variablePrefix = "TENURE_"

// These match the variables that Kubernetes gives a pod for each service in its namespace. For a
// service named tenure or tenure-peers, they begin with TENURE_ too.
var (
	serviceName = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_(PROTO|PORT|ADDR))?)$`)
	serviceURL  = regexp.MustCompile(`^(tcp|udp|sctp)://`) // the value of NAME_PORT
)

// projectName matches the variables that are read by compose.yaml, the scripts or the tests.
var projectName = regexp.MustCompile(`^TENURE_(ADVERTISE_HOST|IMAGE_TARGET|PUBLISH_IP|N\d+_(CONSOLE_)?PORT|TEST_\w+)$`)

// tidyEnvironment unsets the variables that only look like settings: empty ones, and those that
// describe a Kubernetes service. Otherwise a service's TENURE_PORT would be taken for --port.
func tidyEnvironment() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		ofService := serviceName.MatchString(name) || strings.HasSuffix(name, "_PORT") && serviceURL.MatchString(value)
		if strings.HasPrefix(name, variablePrefix) && (value == "" || ofService) {
			os.Unsetenv(name)
		}
	}
}

// An unknownVariable has Tenure's prefix, but no subcommand reads it. It is probably a typo. Its value
// may be a secret, so only the name is kept.
type unknownVariable struct {
	name    string
	nearest string // the known name that is most like it, or "" if none is close
}

type unknownVariables []unknownVariable

// findUnknownVariables must be called after tidyEnvironment. A variable of another subcommand counts as
// known, because a node and its tools often share an environment.
func findUnknownVariables(app *kong.Application) (unknown unknownVariables) {
	known := settingNames(app)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(strings.ToUpper(name), variablePrefix) && !slices.Contains(known, name) && !projectName.MatchString(name) {
			unknown = append(unknown, unknownVariable{name, nearestName(name, known)})
		}
	}
	return unknown
}

// settingNames returns the names of the variables that any subcommand reads.
func settingNames(app *kong.Application) (names []string) {
	for _, command := range app.Leaves(false) {
		for _, flag := range slices.Concat(command.AllFlags(false)...) {
			names = append(names, flag.Envs...)
		}
	}
	return names
}

// nearestName returns the known name with the smallest edit distance from name. It returns "" if more
// than half the letters would have to change.
func nearestName(name string, known []string) string {
	letters := func(name string) string {
		return strings.NewReplacer("_", "", "-", "").Replace(strings.TrimPrefix(strings.ToUpper(name), variablePrefix))
	}
	edits := func(other string) int { return levenshtein.ComputeDistance(letters(name), letters(other)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return edits(a) - edits(b) })
	if 2*edits(nearest) > max(len(letters(name)), len(letters(nearest))) {
		return ""
	}
	return nearest
}

func (s unknownVariable) String() string {
	if s.nearest == "" {
		return s.name + " is not a setting, and is ignored"
	}
	return s.name + " is not a setting, and is ignored. Did you mean " + s.nearest + "?"
}

func (s unknownVariables) warn(log *slog.Logger) {
	for _, variable := range s {
		log.Warn(variable.String())
	}
}

func (s unknownVariables) print(out io.Writer) {
	for _, variable := range s {
		fmt.Fprintln(out, "warning:", variable)
	}
}
