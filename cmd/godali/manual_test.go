package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const repository = "../.."

// A page is a Markdown file, split into its fenced blocks and the prose round them.
type page struct {
	path, prose string
	blocks      []block
}

type block struct {
	language, text string
	line           int
}

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func readPage(t *testing.T, path string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(repository, path))
	require.NoError(t, err)
	text := string(data)
	p := page{path: path, prose: fenced.ReplaceAllString(text, "")}
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		p.blocks = append(p.blocks, block{text[at[2]:at[3]], text[at[4]:at[5]], 1 + strings.Count(text[:at[0]], "\n")})
	}
	return p
}

func readManual(t *testing.T) (pages []page) {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(repository), "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range append(paths, "README.md", "CHANGELOG.md") {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

// find lists what the first group of a pattern matches in the prose.
func (p page) find(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.prose, -1) {
		found = append(found, match[1])
	}
	return found
}

// spans lists the code between back quotes.
func (p page) spans() []string { return p.find("`([^`]+)`") }

// anchors are those that GitHub gives the headings.
func (p page) anchors() (anchors []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range p.find(`(?m)^#+ (.*)`) {
		anchors = append(anchors, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	readme := readPage(t, "README.md")
	for _, p := range readManual(t) {
		if p.path != readme.path && p.path != "CHANGELOG.md" {
			assert.Contains(t, readme.prose, "]("+p.path+")", "the README lists every page")
		}
		for _, link := range p.find(`(?:\]\(|src=")([^)"]+)`) {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			target := p.path
			file, anchor, hasAnchor := strings.Cut(link, "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			_, err := os.Stat(filepath.Join(repository, target))
			if assert.NoError(t, err, p.path) && hasAnchor {
				assert.Contains(t, readPage(t, target).anchors(), anchor, "%s links to %s", p.path, link)
			}
		}
	}
}

func TestSourcesMentionOnlyPagesThatExist(t *testing.T) {
	mention, mentions := regexp.MustCompile(`\bdocs/[a-z-]+\.md`), 0
	require.NoError(t, filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", ".deps", "bin", "build", "runs", "shared", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() || !slices.Contains([]string{"", ".go", ".py", ".sh", ".toml", ".txt"}, filepath.Ext(path)) {
			return nil
		}
		data, err := os.ReadFile(path)
		for _, name := range mention.FindAll(data, -1) {
			assert.FileExists(t, filepath.Join(repository, string(name)), "%s mentions it", path)
			mentions++
		}
		return err
	}))
	assert.Positive(t, mentions)
}

// A command within a sentence may lack its arguments, so only its name and its flags are checked.
func TestCommandsInProseExist(t *testing.T) {
	root := newRoot()
	addBuiltIns(root)
	for _, p := range readManual(t) {
		for _, span := range p.spans() {
			words := strings.Fields(span)
			if len(words) < 2 || filepath.Base(words[0]) != "godali" {
				continue
			}
			cmd, rest, err := root.Find(words[1:])
			require.NoError(t, err, "%s: %s", p.path, span)
			cmd.InitDefaultHelpFlag()
			cmd.InitDefaultVersionFlag()
			for i, word := range rest {
				if flag, isFlag := strings.CutPrefix(word, "--"); isFlag {
					name, _, _ := strings.Cut(flag, "=")
					assert.NotNil(t, cmd.Flag(name), "%s: %s", p.path, span)
				} else {
					assert.False(t, i == 0 && cmd.HasSubCommands(), "%s: %s", p.path, span)
				}
			}
		}
	}
}

func TestGoNamesInProseExist(t *testing.T) {
	folders := map[string]string{"adapt": "adapt", "gonmt": "gonmt", "lexind": "lexind", "native": "native", "vectors": "lexind/vectors"}
	for name, folder := range folders {
		paths, err := filepath.Glob(filepath.Join(repository, folder, "*.go"))
		require.NoError(t, err)
		var source []byte
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			source = append(source, data...)
		}
		for _, p := range readManual(t) {
			for _, exported := range p.find("`" + name + `\.([A-Z]\w*)`) {
				declared := regexp.MustCompile(`\n(func |type |var |const |\t)` + exported + `\b`).Match(source)
				assert.True(t, declared, "%s names %s.%s", p.path, name, exported)
			}
		}
	}
}
