// Package fetch downloads parallel corpora from OPUS, joins them, drops duplicates,
// and splits what is left into training, development and test sets.
package fetch

import (
	"context"
	"os"
	"path/filepath"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
)

// OPUS is the base address of OPUS's own files.
const OPUS = "https://object.pouta.csc.fi"

const reportFile = "fetch.json"

// Options say what to fetch and how to split it.
type Options struct {
	// Corpora are NAME/VERSION, or NAME/VERSION/PAIR where OPUS's language pair is not Langs in sorted order.
	Corpora []string
	Langs   [2]string
	// Mirror is the base address: OPUS, or a server with the same paths.
	Mirror string
	// Dev and Test are the numbers of pairs to hold out. A set of none gets no files.
	Dev, Test int
	Seed      uint64
	// Out is a folder that is new or empty.
	Out string
}

// Report says where the pairs came from and what became of them. It is saved beside them as fetch.json.
type Report struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Langs   [2]string `json:"langs"`
	Seed    uint64    `json:"seed"`
	Corpora []Corpus  `json:"corpora"`
	Total   Counts    `json:"total"`
}

// Corpus is one archive's part of a Report.
type Corpus struct {
	Name   string `json:"name"`
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
	Counts
}

// Counts are numbers of pairs. Read is the sum of the others.
type Counts struct {
	Read      int `json:"read"`
	Blank     int `json:"blank"`     // a side has no letter or digit, or is not UTF-8
	Duplicate int `json:"duplicate"` // an earlier pair is the same
	Overlap   int `json:"overlap"`   // a side repeats a held-out sentence
	Train     int `json:"train"`
	Dev       int `json:"dev"`
	Test      int `json:"test"`
}

// Run writes the prefix corpora train, dev and test to opts.Out, with each corpus's
// README and LICENSE. If it fails, it leaves none of them.
func Run(ctx context.Context, opts Options) (*Report, error) {
	if min(opts.Dev, opts.Test) < 0 || max(opts.Dev, opts.Test) > maxPairs {
		return nil, fault.Input("the dev and test sets hold from 0 to %d pairs each", maxPairs)
	}
	sources, err := parseSources(opts)
	if err != nil {
		return nil, err
	}
	if err := checkOut(opts.Out); err != nil {
		return nil, err
	}
	for _, s := range sources {
		if err := s.check(ctx); err != nil {
			return nil, err
		}
	}
	var report *Report
	err = atomicfile.WriteDir(opts.Out, func(dir string) (err error) {
		if report, err = fill(ctx, opts, sources, dir); err != nil {
			return err
		}
		return checkOut(opts.Out) // files may have come during a long download
	})
	return report, err
}

func checkOut(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, reportFile)); err == nil && dir != "" {
		return fault.Input("%s already holds a fetched corpus; remove it or choose another folder", dir)
	}
	return atomicfile.CheckDir(dir)
}

func fill(ctx context.Context, opts Options, sources []source, dir string) (*Report, error) {
	report := &Report{Format: "godali-fetch", Version: 1, Langs: opts.Langs, Seed: opts.Seed}
	split := splitter{seed: opts.Seed}
	for _, s := range sources {
		file, err := atomicfile.Scratch(dir) // an archive is read twice
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		size, sum, err := s.download(ctx, file)
		if err != nil {
			return nil, err
		}
		pairs, err := s.unpack(ctx, file, size, dir)
		if err != nil {
			return nil, err
		}
		if err := split.add(ctx, s.name, pairs); err != nil {
			return nil, err
		}
		report.Corpora = append(report.Corpora, Corpus{Name: s.name, URL: s.url.Redacted(), SHA256: sum})
	}
	if err := split.decide(ctx, opts.Dev, opts.Test); err != nil {
		return nil, err
	}
	if err := split.write(ctx, dir, opts.Langs); err != nil {
		return nil, err
	}
	for i, part := range split.parts {
		report.Corpora[i].Counts = count(split.fates[part.start:part.end])
	}
	report.Total = count(split.fates)
	return report, atomicfile.WriteJSON(filepath.Join(dir, reportFile), report)
}

func count(fates []fate) Counts {
	var n [train + 1]int
	for _, f := range fates {
		n[f]++
	}
	return Counts{len(fates), n[blank], n[duplicate], n[overlap], n[train], n[dev], n[test]}
}
