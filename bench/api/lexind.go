package main

import (
	"cmp"
	"math"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/align"
	"github.com/godali/godali/lexind/embed"
	"github.com/godali/godali/lexind/vectors"
)

// readVectors gives the number of words and the mean magnitude of a value.
func readVectors(j *job) error {
	v, err := timed(j, func() (*vectors.Vectors, error) { return vectors.Read(j.ctx, j.Paths[0], 0) })
	if err != nil {
		return err
	}
	var total float64
	for _, x := range v.Data {
		total += math.Abs(float64(x))
	}
	j.Value = []any{len(v.Words), total / float64(len(v.Data))}
	return nil
}

func writeVectors(j *job) error {
	v, err := vectors.Read(j.ctx, j.Paths[0], 0)
	if err != nil {
		return err
	}
	return j.report(func() (any, error) { return nil, v.Save(j.Out) })
}

func (j *job) lexicon(path int) (lexind.Lexicon, error) {
	return lexind.ReadLexicon(j.ctx, j.Paths[path], j.lines(path))
}

func readLexicon(j *job) error {
	return j.report(func() (any, error) {
		lexicon, err := j.lexicon(0)
		return len(lexicon), err
	})
}

func writeLexicon(j *job) error {
	lexicon, err := j.lexicon(0)
	if err != nil {
		return err
	}
	return j.report(func() (any, error) { return nil, atomicfile.Write(j.Out, lexicon.WriteTSV) })
}

func trainVectors(j *job) error {
	v, err := timed(j, func() (*vectors.Vectors, error) { return embed.Train(j.ctx, j.device, j.lines(0), j.Embed) })
	if err != nil {
		return err
	}
	return v.Save(j.Out)
}

func alignWords(j *job) error {
	a, err := timed(j, func() (*align.Alignment, error) { return align.Train(j.ctx, j.pairs(), align.Options{Tokenized: true}) })
	if err != nil {
		return err
	}
	return atomicfile.Write(j.Out, a.WritePharaoh)
}

func (j *job) spaces() (source, target *vectors.Vectors, err error) {
	if source, err = vectors.Read(j.ctx, j.Paths[0], 0); err == nil {
		target, err = vectors.Read(j.ctx, j.Paths[1], 0)
	}
	return source, target, err
}

// mapSpaces takes any seed from a third path.
func mapSpaces(j *job) error {
	source, target, err := j.spaces()
	if err == nil && len(j.Paths) > 2 {
		j.Map.Seed, err = j.lexicon(2)
	}
	if err != nil {
		return err
	}
	m, err := timed(j, func() (*lexind.Mapping, error) { return lexind.Map(j.ctx, j.device, source, target, j.Map) })
	if err != nil {
		return err
	}
	return cmp.Or(m.Source.Save("src.npy"), m.Target.Save("tgt.npy"))
}

func csls(j *job) error {
	source, target, err := j.spaces()
	if err != nil {
		return err
	}
	lexicon, err := timed(j, func() (lexind.Lexicon, error) {
		return lexind.CSLS(j.ctx, j.device, source, target, lexind.CSLSOptions{})
	})
	if err != nil {
		return err
	}
	return atomicfile.Write(j.Out, lexicon.WriteTSV)
}
