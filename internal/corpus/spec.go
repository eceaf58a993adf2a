package corpus

import (
	"os"
	"regexp"
	"strings"

	"github.com/godali/godali/internal/fault"
)

var langsPattern = regexp.MustCompile(`^([A-Za-z]\w*)-([A-Za-z]\w*)$`)

// ParseLangs splits "de-en" into its source and target language. A region is written as in "pt_BR-en".
func ParseLangs(s string) ([2]string, error) {
	m := langsPattern.FindStringSubmatch(s)
	if m == nil || strings.EqualFold(m[1], m[2]) {
		return [2]string{}, fault.Input("%q is not a language pair: write two different codes, as in de-en or pt_BR-en", s)
	}
	return [2]string{m[1], m[2]}, nil
}

// Files resolves a parallel corpus to one TSV or TMX file, or to a source and a target file.
// spec is that one file, two paths joined by a comma, or a prefix: data/train finds
// data/train.de and data/train.en, each plain or ending in .gz or .zst.
func Files(spec string, langs [2]string) ([]string, error) {
	if isFile(spec) {
		return []string{spec}, nil
	}
	paths, err := MonoFiles(spec, langs)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		if path == "" {
			return nil, fault.Input("corpus %s: found %s but no %s side", spec, paths[1-i], langs[i])
		}
	}
	return paths[:], nil
}

// MonoFiles resolves a prefix, or two paths joined by a comma, to a source and a target file.
// One of them may be absent, as in ",text.en", and is then "".
func MonoFiles(spec string, langs [2]string) (paths [2]string, err error) {
	prefix := strings.TrimSuffix(spec, ".") // where the shell's completion stops
	for i, lang := range langs {
		for _, ext := range []string{"", ".gz", ".zst"} {
			path := prefix + "." + lang + ext
			if !isFile(path) {
				continue
			}
			if paths[i] != "" {
				return paths, fault.Input("corpus %s: both %s and %s exist; remove one, or name the files as SOURCE,TARGET", spec, paths[i], path)
			}
			paths[i] = path
		}
	}
	switch {
	case paths != [2]string{}:
		return paths, nil
	case strings.Count(spec, ",") == 1 && spec != ",":
		return splitPaths(spec)
	case isFile(spec):
		return paths, fault.Input("%[1]s is one file, and its language is unknown; write %[1]s, for %[2]s or ,%[1]s for %[3]s, or give the prefix of files ending in .%[2]s and .%[3]s",
			spec, langs[0], langs[1])
	}
	return paths, fault.Input("corpus %s: no such file, and neither %s.%s nor %s.%s exists (plain, .gz or .zst)", spec, prefix, langs[0], prefix, langs[1])
}

func splitPaths(spec string) (paths [2]string, err error) {
	paths[0], paths[1], _ = strings.Cut(spec, ",")
	for _, path := range paths {
		if path != "" && !isFile(path) {
			return paths, fault.Input("corpus %s: there is no file %s", spec, path)
		}
	}
	if paths[0] == paths[1] && IsPipe(paths[0]) {
		return paths, fault.Input("corpus %s: one pipe cannot be both sides", spec)
	}
	return paths, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.IsDir()
}
