package main

import (
	"embed"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

// completionScripts hold no names. At each Tab they ask the program, through suggestCmd, so a script
// that was saved to a file stays right after an upgrade.
//
//go:embed completions
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCmd) Help() string {
	return `Add the line for your shell to its startup file:

    eval "$(tenure completion bash)"    # ~/.bashrc
    source <(tenure completion zsh)     # ~/.zshrc, after compinit
    tenure completion fish | source     # ~/.config/fish/config.fish`
}

func (c completionCmd) Run() error {
	script, err := completionScripts.ReadFile("completions/tenure." + c.Shell)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(script)
	return err
}

// suggestCmd answers the scripts. Its first line is a suggestionKind, and each further line is a word, a tab
// and the word's description. Saved scripts rely on that format.
type suggestCmd struct {
	Words []string `arg:"" help:"The command line, from the program's name to the cursor."`
}

func (c suggestCmd) Run(parsed *kong.Context) error {
	found := suggest(parsed.Model.Node, c.Words[1:])
	lines := []string{string(found.kind)}
	for _, word := range found.words {
		lines = append(lines, word.text+"\t"+word.description)
	}
	_, err := fmt.Println(strings.Join(lines, "\n"))
	return err
}

// ignoreSettingsToComplete unsets every TENURE_ variable if args ask for completion. Completion needs none, and
// a misspelt one would otherwise print a warning in each new shell.
func ignoreSettingsToComplete(args []string) {
	if args[0] != "completion" && args[0] != "__suggest" {
		return
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(strings.ToUpper(name), variablePrefix) {
			os.Unsetenv(name)
		}
	}
}
