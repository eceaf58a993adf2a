package adapt

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
)

// maxOwnPairs is about how many lines of source text the base model translates where there is no general corpus.
const maxOwnPairs = 20_000

// ownPairs stand in for the general corpus: an even sample of the source text, and the base model's translations of it,
// which keep to the glossary.
func (r *run) ownPairs(ctx context.Context, scratch string) (*parallel, error) {
	progress.Logf(ctx, "no --train: the base model's own translations of the source text stand in for it")
	var lines int64
	for _, t := range r.in.mono[0] {
		lines += t.lines
	}
	prefix := filepath.Join(scratch, "own", "pairs")
	if err := os.Mkdir(filepath.Dir(prefix), 0o777); err != nil {
		return nil, err
	}
	source := text{artifact: artifact{path: prefix + "." + r.Langs[0]}}
	err := atomicfile.Write(source.path, func(w io.Writer) error {
		var n int64
		for line, err := range readLines(ctx, r.in.mono[0]...) {
			if err != nil {
				return err
			}
			if n++; n*maxOwnPairs/lines == (n-1)*maxOwnPairs/lines {
				continue
			}
			for sentence := range token.Segments(line) {
				source.lines++
				if _, err := io.WriteString(w, sentence+"\n"); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if source.artifact, err = newArtifact(source.path); err != nil {
		return nil, err
	}
	target, err := r.translate(ctx, "own-pairs", r.givenBase, source, r.glossary.Pairs())
	if err != nil {
		return nil, err
	}
	if err := copyPath(prefix+"."+r.Langs[1], target.path); err != nil {
		return nil, err
	}
	s := spooler{dir: filepath.Dir(prefix), langs: r.Langs, task: progress.Start(ctx, "reading the translations", 0, "lines")}
	defer s.task.Done()
	return s.parallel(ctx, prefix)
}
