package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/cli.md")

func readFiles(t *testing.T, patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob("../../" + pattern)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			texts[path] = string(text)
		}
	}
	return texts
}

func TestTheReferenceOfCommandsIsCurrent(t *testing.T) {
	const path = "../../docs/cli.md"
	root := newRootCommand()
	page := "# Commands\n\nThis page is made from `--help`. " + strings.SplitN(root.Long, "\n\n", 2)[1] + "\n"
	for _, command := range root.Commands() {
		help, err := run(t, "", command.Name(), "--help")
		require.NoError(t, err)
		page += fmt.Sprintf("\n## %s\n\n```\n%s```\n", command.Name(), regexp.MustCompile(`(?m)^ +-h, --help .*\n`).ReplaceAllString(help, ""))
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	}
	assert.Zero(t, strings.Compare(readFiles(t, "docs/cli.md")[path], page), "run `go test ./cmd/stormbridge -update`")
}

func TestTheDocsHaveEveryCodeAndAlert(t *testing.T) {
	docs := fmt.Sprint(readFiles(t, "docs/*.md"))
	name, count := regexp.MustCompile(`Code += "(\w+)"|- alert: (\w+)`), 0
	for path, text := range readFiles(t, "*/*.go", "*/*/*.go", "deploy/monitoring/alerts.yaml") {
		for _, found := range name.FindAllStringSubmatch(text, -1) {
			count++
			isThere := strings.Contains(docs, "`"+found[1]+found[2]+"`")
			assert.True(t, isThere, "%s of %s", found[1]+found[2], path)
		}
	}
	assert.Greater(t, count, 80)
}

func TestTheDocsNameOnlyVerbsFlagsAndTargetsThatExist(t *testing.T) {
	call, target := regexp.MustCompile("(?m)(?:^ *|`|\\$ |\\| )(?:dist/)?stormbridge ([a-z-]+)([^`#|\n]*)"), regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z-]+)")
	makefile, isCode, count := readFiles(t, "Makefile")["../../Makefile"], regexp.MustCompile("(?s)```(?:sh|console).*?```|```.*?```|`[^`]+`"), 0
	for path, text := range readFiles(t, "README.md", "docs/*.md") {
		for _, code := range isCode.FindAllString(text, -1) {
			if strings.HasPrefix(code, "```\n") || strings.HasPrefix(code, "```yaml") || strings.HasPrefix(code, "`stormbridge replaces") { // A line of Nimbus's log.
				continue
			}
			for _, found := range call.FindAllStringSubmatch(code, -1) {
				flags := regexp.MustCompile(` --[a-z-]+`).FindAllString(found[2], -1)
				help, err := run(t, "", found[1], "--help")
				require.NoError(t, err, "%s in %s", found[0], path)
				for _, flag := range flags {
					assert.Contains(t, help, flag+" ", "%s in %s", found[0], path)
				}
				count++
			}
			for _, found := range target.FindAllStringSubmatch(code, -1) {
				assert.Contains(t, regexp.MustCompile(`(?m)^[a-z-]+:`).FindAllString(makefile, -1), found[1]+":", path)
			}
		}
	}
	assert.Greater(t, count, 30)
}

func TestTheLinksInTheDocsLeadSomewhere(t *testing.T) {
	link, heading, dropped := regexp.MustCompile(`]\(([^)#:]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	pages := readFiles(t, "*.md", "docs/*.md")
	for path, text := range pages {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			_, err := os.Stat(target)
			isAnchored := slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(title []string) bool {
				return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == found[2]
			})
			assert.True(t, err == nil && (found[2] == "" || isAnchored), "%s in %s", found[0], path)
		}
	}
}

// A folder may import itself, and those before it.
func TestImportsRunOneWay(t *testing.T) {
	order := strings.Fields("cluster internal simulator policy scheduler train control advise insight flux nimbusclient agent bridge cmd testbed")
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../...").Output()
	require.NoError(t, err)
	rank := func(path string) int { return slices.Index(order, strings.Split(path, "/")[1]) }
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		require.GreaterOrEqual(t, rank(paths[0]), 0, "%s has no place in the order", paths[0])
		for _, imported := range paths[1:] {
			assert.False(t, strings.HasPrefix(imported, "stormbridge/") && rank(imported) > rank(paths[0]), "%s imports %s", paths[0], imported)
		}
	}
}
