package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A shell runs scripts as a reader would type them, each in a copy of one folder of tiny files.
// Its PATH holds only godali, which [shrink] cuts down, and testdata/programs.sh accounts for every other program.
// So nothing reaches the network, a Slurm or a card.
type shell struct {
	files string
	env   []string
}

func newShell(t *testing.T) shell {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	root, err := filepath.Abs(repository)
	require.NoError(t, err)
	bin := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "godali")))
	s := shell{t.TempDir(), append(os.Environ(),
		"PATH="+bin, "SYSTEM_PATH="+os.Getenv("PATH"), "REPOSITORY="+root, "BASH_ENV="+filepath.Join(root, "cmd/godali/testdata/programs.sh"),
		asShown+"="+newMirror(t), "GOMAXPROCS=1", "GODALI_CUDA_LIBRARY=", "TMPDIR="+t.TempDir(),
	)}
	writeShownFiles(t, s.files)
	require.NoError(t, s.runIn(t, s.files, shownResults))
	return s
}

// outsidePath finds a word that would get round PATH.
var outsidePath = regexp.MustCompile(`(^|[\s(])(/|\.\./|~)\S*`)

func (s shell) runIn(t *testing.T, dir, script string) error {
	t.Helper()
	if path := outsidePath.FindString(strings.ReplaceAll(script, "/dev/null", "")); path != "" {
		return fmt.Errorf("unclassified path %s", path)
	}
	cmd := exec.CommandContext(t.Context(), "bash", "--norc", "-euo", "pipefail", "-O", "inherit_errexit", "-c", script)
	var log strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, s.env, &log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w\n%s\n%s", err, script, &log)
	}
	return nil
}

func (s shell) run(t *testing.T, script string) error {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(s.files)))
	return s.runIn(t, dir, script)
}

// namedFile finds the comment by which a block says what file it is.
var namedFile = regexp.MustCompile(`^(?:#!.*\n)?# (\w+\.(?:toml|sh))\n`)

// scripts returns a page's commands by their place, and adds the files that it shows to the shell's.
func (s shell) scripts(t *testing.T, p page) (scripts [][2]string) {
	t.Helper()
	for _, b := range p.blocks {
		place := fmt.Sprintf("%s:%d", p.path, b.line)
		switch b.language {
		case "sh":
			scripts = append(scripts, [2]string{place, b.text})
		case "toml", "bash":
			name := namedFile.FindStringSubmatch(b.text)
			require.NotNil(t, name, "%s: start the block with its file's name in a comment, so that a command can use it", place)
			require.NoError(t, os.WriteFile(filepath.Join(s.files, name[1]), []byte(b.text), 0o600))
		case "json", "text": // not commands
		case "go", "python": // programs, which need a module of their own or peers
		default:
			t.Errorf("%s: unclassified block of language %q", place, b.language)
		}
	}
	if inProse := p.find("`((?:make|python3?|go test|go run) [^`\n]+)`"); inProse != nil {
		scripts = append(scripts, [2]string{p.path + ":prose", strings.Join(inProse, "\n")})
	}
	return scripts
}

func TestShownCommands(t *testing.T) {
	s := newShell(t)
	var scripts [][2]string
	for _, p := range readManual(t) {
		scripts = append(scripts, s.scripts(t, p)...)
	}
	for _, cmd := range everyCommand() {
		assert.Contains(t, cmd.Example, cmd.CommandPath(), "the help of %s needs an example", cmd.CommandPath())
		scripts = append(scripts, [2]string{cmd.CommandPath() + " --help", cmd.Example})
	}
	for _, script := range scripts {
		t.Run(script[0], func(t *testing.T) { require.NoError(t, s.run(t, script[1])) })
	}

	for script, cause := range map[string]string{
		"frobnicate": "unclassified program", "/absent/tool": "unclassified path", "make absent": "matches", "go test ./absent": "has no",
		"python bench/reference.py --absent": "matches", "godali csls mapped --absent": "unknown flag", "godali score absent.en": "absent.en",
		`id=$(sbatch --wrap "godali absent")`: "unknown command",
	} {
		assert.ErrorContains(t, s.run(t, script), cause, "%s must fail", script)
	}
}
