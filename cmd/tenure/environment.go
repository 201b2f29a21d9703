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

// Kubernetes gives every pod these for each service of its namespace, so also for one
// named tenure or tenure-peers.
var (
	serviceName = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_(PROTO|PORT|ADDR))?)$`)
	serviceURL  = regexp.MustCompile(`^(tcp|udp|sctp)://`) // the value of NAME_PORT
)

// projectName matches the variables of compose.yaml, the scripts and the tests.
var projectName = regexp.MustCompile(`^TENURE_(ADVERTISE_HOST|IMAGE_TARGET|PUBLISH_IP|N\d+_PORT|TEST_\w+)$`)

// tidyEnvironment unsets the variables that look like settings and are none: the empty ones,
// and those of a service, of which TENURE_PORT would pass for --port.
func tidyEnvironment() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		ofService := serviceName.MatchString(name) || strings.HasSuffix(name, "_PORT") && serviceURL.MatchString(value)
		if strings.HasPrefix(name, variablePrefix) && (value == "" || ofService) {
			os.Unsetenv(name)
		}
	}
}

// A strayVariable has Tenure's prefix, but no command reads it. Its value may be a secret, so it is not kept.
type strayVariable struct {
	name    string
	nearest string // empty if no name is much like it
}

type strayVariables []strayVariable

// findStrays looks through a tidy environment. The variables of other commands are no strays,
// as a node and its tools often share an environment.
func findStrays(app *kong.Application) (strays strayVariables) {
	known := settingNames(app)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(strings.ToUpper(name), variablePrefix) && !slices.Contains(known, name) && !projectName.MatchString(name) {
			strays = append(strays, strayVariable{name, nearestName(name, known)})
		}
	}
	return strays
}

// settingNames returns the variables that any command reads.
func settingNames(app *kong.Application) (names []string) {
	for _, command := range app.Leaves(false) {
		for _, flag := range slices.Concat(command.AllFlags(false)...) {
			names = append(names, flag.Envs...)
		}
	}
	return names
}

// nearestName returns the known name that takes the fewest edits, unless those change more than half.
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

func (s strayVariable) String() string {
	if s.nearest == "" {
		return s.name + " is not a setting, and is ignored"
	}
	return s.name + " is not a setting, and is ignored. Did you mean " + s.nearest + "?"
}

func (s strayVariables) warn(log *slog.Logger) {
	for _, stray := range s {
		log.Warn(stray.String())
	}
}

func (s strayVariables) print(out io.Writer) {
	for _, stray := range s {
		fmt.Fprintln(out, "warning:", stray)
	}
}
