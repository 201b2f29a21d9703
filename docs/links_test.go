// Package docs has no code. Its tests check that what the manual points to exists.
package docs

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("..")

	codeBlock = regexp.MustCompile("(?s)```.*?```")
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// prose returns a page without its code blocks, in which # and brackets mean something else.
func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

func exists(name string) bool {
	_, err := fs.Stat(repository, name)
	return err == nil
}

// files returns the files of the repository that have one of the extensions.
func files(t *testing.T, extensions ...string) (names []string) {
	t.Helper()
	for _, root := range []string{"cluster-test", "cmd", "docs", "fsm", "internal", "persistence", "protocol", "raftnode", "scripts"} {
		err := fs.WalkDir(repository, root, func(name string, _ fs.DirEntry, err error) error {
			if path.Base(name) == "node_modules" {
				return fs.SkipDir
			}
			if slices.Contains(extensions, path.Ext(name)) {
				names = append(names, name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return names
}

func pages(t *testing.T) []string {
	t.Helper()
	return append(files(t, ".md"), "README.md", "CONTRIBUTING.md")
}

// anchor returns the fragment by which GitHub links to a heading.
func anchor(title string) string {
	plain := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(title, "")
	return strings.ToLower(strings.ReplaceAll(plain, " ", "-"))
}

func hasAnchor(t *testing.T, page, fragment string) bool {
	t.Helper()
	headings := heading.FindAllStringSubmatch(prose(t, page), -1)
	return slices.ContainsFunc(headings, func(h []string) bool { return anchor(h[1]) == fragment })
}

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, fragment, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if !exists(target) || fragment != "" && !hasAnchor(t, target, fragment) {
				t.Errorf("%s has a broken link to %s", page, match[1])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	names, _ := filepath.Glob("*.md")
	for _, name := range names {
		if !strings.Contains(readme, "](docs/"+name+") |") {
			t.Errorf("README.md has no row for docs/%s", name)
		}
	}
}

// Comments and error messages name a page by its path, sometimes after a quoted heading and "in".
func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	mention := regexp.MustCompile(`(?:"([^"\\]+)\\?" in )?(docs/[\w-]+\.md)`)
	for _, source := range append(files(t, ".go", ".sh"), "compose.yaml", "Dockerfile") {
		for _, match := range mention.FindAllStringSubmatch(read(t, source), -1) {
			title, page := match[1], match[2]
			if !exists(page) || title != "" && !hasAnchor(t, page, anchor(title)) {
				t.Errorf("%s names %s, which does not exist", source, match[0])
			}
		}
	}
}

func TestEveryPathAndTestThatTheManualNamesExists(t *testing.T) {
	sourcePath := regexp.MustCompile("[`\\s](?:\\./)?((?:cluster-test|cmd|fsm|internal|persistence|protocol|raftnode|scripts)/[\\w/-]*\\w(?:\\.(?:go|sh|txt|zip))?)")
	testName := regexp.MustCompile(`\b(?:Test|Fuzz)[A-Z]\w+`)
	var tests strings.Builder
	for _, name := range files(t, ".go") {
		if strings.HasSuffix(name, "_test.go") {
			tests.WriteString(read(t, name))
		}
	}
	for _, page := range pages(t) {
		text := read(t, page)
		for _, match := range sourcePath.FindAllStringSubmatch(text, -1) {
			if !exists(match[1]) {
				t.Errorf("%s names the path %s, which does not exist", page, match[1])
			}
		}
		for _, name := range testName.FindAllString(text, -1) {
			if !strings.Contains(tests.String(), "func "+name+"(") {
				t.Errorf("%s names %s, which does not exist", page, name)
			}
		}
	}
}
