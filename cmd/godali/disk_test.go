package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/resume/resumetest"
	"github.com/godali/godali/internal/toy"
)

const inNamespace = "GODALI_TEST_IN_NAMESPACE"

// A disk is a tmpfs that only this process sees.
type disk struct {
	t   *testing.T
	dir string
}

// onOwnDisk runs the test again in a mount namespace of its own, and there calls work.
func onOwnDisk(t *testing.T, work func(disk)) {
	if os.Getenv(inNamespace) != "" {
		d := disk{t, t.TempDir()}
		if err := unix.Mount("none", d.dir, "tmpfs", 0, "size=64m,nr_inodes=9999"); err != nil {
			t.Skipf("cannot mount a tmpfs: %v", err)
		}
		defer func() { assert.NoError(t, unix.Unmount(d.dir, unix.MNT_DETACH)) }()
		work(d)
		return
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env, again.SysProcAttr = append(os.Environ(), inNamespace+"=yes"), &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if a := again.SysProcAttr; os.Getuid() != 0 {
		a.Cloneflags = syscall.CLONE_NEWUSER
		a.UidMappings, a.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := again.CombinedOutput()
	if again.ProcessState == nil || strings.Contains(string(output), "--- SKIP") {
		t.Skipf("a file system of the test's own is not allowed here: %v\n%s", err, output)
	}
	require.NoError(t, err, "%s", output)
	t.Logf("%s", output)
}

// leave makes room for only so many more pages and files.
func (d disk) leave(pages, files uint64) {
	var fs unix.Statfs_t
	require.NoError(d.t, unix.Statfs(d.dir, &fs))
	room := fmt.Sprintf("nr_blocks=%d,nr_inodes=%d", max(fs.Blocks-fs.Bfree+pages, 1), fs.Files-fs.Ffree+files)
	require.NoError(d.t, unix.Mount("", d.dir, "", unix.MS_REMOUNT, room))
}

func (d disk) free() { d.leave(1<<14, 9999) }

func (d disk) readOnly() {
	require.NoError(d.t, unix.Mount("", d.dir, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
}

// blamed checks that a command failed with a path on the disk and the system's reason.
func (d disk) blamed(got outcome, status int, reason error, args []string) {
	d.t.Helper()
	assert.Equal(d.t, status, got.status, "%s\n%s", args, got.stderr)
	assert.Regexp(d.t, d.dir+".*: "+reason.Error(), got.stderr, args)
	assert.NotContains(d.t, got.stderr, partialPrefix, args)
}

// enterExamples goes to a folder of small inputs, and returns command lines that read them. OUT stands for a path to write.
func enterExamples(t *testing.T) (lines [][]string) {
	marian, err := filepath.Abs("../../gonmt/testdata/marian/joint")
	require.NoError(t, err)
	mirror := newMirror(t)
	t.Chdir(t.TempDir())
	_, err = toy.Write("c", 120, 1)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("study.toml", []byte(`
		langs = "de-en"
		method = ["unadapted", "copy"]
		preset = "tiny"
		train-tokens = 300
		beam = 1
		general = { train = "c/general.train" }
		domains.medical = { mono = "c/medical.mono", test = "c/medical.test" }`), 0o600))
	fields := func(line string) []string {
		return strings.Fields(strings.NewReplacer("PAIRS", "--langs de-en --threads 1 --train c/general.train", "MARIAN", "marian", "MIRROR", mirror).Replace(line))
	}
	require.NoError(t, os.Symlink(marian, "marian"))
	for _, line := range []string{
		"import MARIAN --out model", "embed c/general.train.de --dim 8 --epochs 1 --threads 1 --out de.vec",
		"align --langs de-en c/general.train --lexicon-out seed.tsv", "bpe learn c/general.train.de --vocab-size 300 --out subwords.json",
	} {
		succeed(t, "", fields(line)...)
	}
	require.NoError(t, os.WriteFile("same.tsv", []byte("die\tdie\n.\t.\n"), 0o600))
	for line := range strings.Lines(`adapt PAIRS --mono c/medical.mono --test c/medical.test --method copy --preset tiny --train-tokens 300 --beam 1 --out OUT
		experiment study.toml --threads 1 --out OUT
		train PAIRS --preset tiny --train-tokens 300 --json --out OUT
		train PAIRS --dev c/general.dev --preset phrase --out OUT
		lexicon PAIRS --mono c/medical.mono --method dali-s --vector-dim 8 --vector-epochs 1 --out OUT
		fetch --mirror MIRROR --langs de-en A/v1 --dev-size 1 --test-size 1 --out OUT
		translate model --threads 1 --out OUT
		translate model --threads 1
		translate model --threads 1 --shard 1/2 --shards OUT
		embed c/general.train.de --dim 8 --epochs 1 --threads 1 --out OUT
		embed c/general.train.de --dim 8 --epochs 1 --threads 1 --out OUT.npy
		align --langs de-en c/general.train --out OUT
		align --langs de-en c/general.train --lexicon-out OUT
		map de.vec de.vec --seed-lexicon same.tsv --threads 1 --out OUT
		csls de.vec de.vec --threads 1 --out OUT
		csls de.vec de.vec --threads 1
		bpe learn c/general.train.de --vocab-size 300 --out OUT
		bpe apply subwords.json
		import MARIAN --out OUT
		export model --format ctranslate2 --out OUT
		score same.tsv --langs de-en
		analyze split --langs de-en c/general.train --out OUT
		analyze shift --langs de-en c/general.train c/medical.test
		analyze oov --langs de-en c/general.train c/medical.test
		analyze test-overlap --langs de-en --test c/medical.test c/general.train
		analyze lexicon-overlap seed.tsv seed.tsv --json`) {
		lines = append(lines, fields(line))
	}
	return lines
}

const exampleInput = "eins\nfünf eins\n"

// writingTo puts a path in place of OUT, and reports whether the command has one.
func writingTo(path string, line []string) (args []string, writes bool) {
	for _, arg := range line {
		args = append(args, strings.Replace(arg, "OUT", path, 1))
	}
	return args, !slices.Equal(args, line)
}

// runWith is execute with another context and standard output.
func runWith(ctx context.Context, stdout io.Writer, args []string) outcome {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var stderr strings.Builder
	status := run(ctx, args, strings.NewReader(exampleInput), stdout, &stderr)
	return outcome{status: status, stderr: stderr.String()}
}

func TestEveryCommandCanBeStoppedAtAnyMomentAndRunAgain(t *testing.T) {
	for _, line := range enterExamples(t) {
		var stdout strings.Builder
		call := func(ctx context.Context, dir string) outcome {
			stdout.Reset()
			args, _ := writingTo(filepath.Join(dir, "out"), line)
			return runWith(ctx, &stdout, args)
		}
		unbroken := t.TempDir()
		asks := resumetest.Asks(t, func(ctx context.Context) error {
			require.Zero(t, call(ctx, unbroken).status, line)
			return nil
		})
		if line[0] == "import" || line[0] == "export" { // they only copy weights
			continue
		}
		dir, printed := t.TempDir(), stdout.String()
		got := outcome{status: exitStopped}
		for _, share := range []float64{0, 0.2, 0.5, 0.8, 0.95, 0.999, 2} {
			if got.status == exitStopped {
				got = call(resumetest.StopAfter(t.Context(), int64(share*float64(asks))), dir)
			}
			assert.True(t, share > 0 || got.status == exitStopped, "%s was not stopped", line)
		}
		require.Zero(t, got.status, "%s\n%s", line, got.stderr)
		assert.Equal(t, tree(t, unbroken), tree(t, dir), line)
		if _, writes := writingTo("", line); !writes {
			assert.Equal(t, printed, stdout.String(), line)
		}
	}
}

func TestEveryCommandNamesAFullOrReadOnlyDiskAndKeepsItsOldOutput(t *testing.T) {
	onOwnDisk(t, func(d disk) {
		require.NoError(t, os.WriteFile(filepath.Join(d.dir, "filler"), []byte("x"), 0o600))
		for i, line := range enterExamples(t) {
			dir := filepath.Join(d.dir, fmt.Sprint(i))
			require.NoError(t, os.Mkdir(dir, 0o700))
			args, writes := writingTo(filepath.Join(dir, "out"), line)
			if writes {
				d.leave(0, 999)
				d.blamed(execute(t, exampleInput, args...), exitFailed, unix.ENOSPC, args)
				d.readOnly()
				d.blamed(execute(t, exampleInput, args...), exitBadInput, unix.EROFS, args)
				d.free()
			}
			prints := succeed(t, exampleInput, args...) != ""
			old := tree(t, dir)
			if d.leave(0, 999); writes {
				execute(t, exampleInput, args...) // some refuse to run twice
				assert.Equal(t, old, tree(t, dir), args)
			}
			if prints {
				stdout, err := os.Create(filepath.Join(dir, "stdout"))
				require.NoError(t, err)
				args, _ = writingTo(filepath.Join(t.TempDir(), "out"), line)
				d.blamed(runWith(t.Context(), stdout, args), exitFailed, unix.ENOSPC, args)
				require.NoError(t, stdout.Close())
			}
			d.free()
		}
	})
}

// The disk fills at ever later moments, for want of space and of inodes in turn.
func TestRunsLoseNothingAsTheDiskKeepsFilling(t *testing.T) {
	onOwnDisk(t, func(d disk) {
		for i, line := range enterExamples(t)[:3] {
			out, unbroken := filepath.Join(d.dir, fmt.Sprint(i), "out"), filepath.Join(t.TempDir(), "out")
			args, _ := writingTo(unbroken, line)
			succeed(t, "", args...)
			args, _ = writingTo(out, line)
			log, failures := "", uint64(0)
			for ; ; failures++ {
				require.Less(t, failures, uint64(100))
				if failures%2 == 0 {
					d.leave(1<<(failures/2), 999)
				} else {
					d.leave(1<<14, failures/2)
				}
				got := execute(t, "", args...)
				if log += got.stderr; got.status == 0 {
					break
				}
				d.blamed(got, exitFailed, unix.ENOSPC, args)
			}
			t.Logf("%s met a full disk %d times", line[0], failures)
			assert.Greater(t, failures, uint64(5))
			if line[0] != "train" {
				assert.Equal(t, 1, strings.Count(log, "[base] done in"), "a finished stage is never made again")
			}
			assert.Equal(t, tree(t, filepath.Dir(unbroken)), tree(t, filepath.Dir(out)))
		}
	})
}
