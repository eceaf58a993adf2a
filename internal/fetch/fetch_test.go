package fetch

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

const pathOfA = "/OPUS-A/v1/moses/de-en.txt.zip"

// zipOf takes a name and contents for each member. A name that starts with @ is a symbolic link.
func zipOf(t testing.TB, members ...string) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for member := range slices.Chunk(members, 2) {
		header := &zip.FileHeader{Name: member[0]}
		if member[1] != "" {
			header.Method = zip.Deflate
		}
		if name, isLink := strings.CutPrefix(header.Name, "@"); isLink {
			header.Name = name
			header.SetMode(fs.ModeSymlink)
		}
		f, err := w.CreateHeader(header)
		require.NoError(t, err)
		_, err = f.Write([]byte(member[1]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

func serve(archives map[string][]byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if archive, ok := archives[r.URL.Path]; ok {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(archive))
		} else {
			http.NotFound(w, r)
		}
	}
}

// options fetch A/v1 from a server of the test's own, into a folder that is alone in its parent.
func options(t *testing.T, handler http.HandlerFunc) Options {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Options{Corpora: []string{"A/v1"}, Langs: [2]string{"de", "en"}, Mirror: server.URL, Seed: 1, Out: filepath.Join(t.TempDir(), "out")}
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, e := range entries {
		text, _ := os.ReadFile(filepath.Join(dir, e.Name())) // a folder is listed as empty
		files[e.Name()] = string(text)
	}
	return files
}

func lower[T any](t *testing.T, limit *T, value T) {
	old := *limit
	*limit = value
	t.Cleanup(func() { *limit = old })
}

func TestJoinsAndCleans(t *testing.T) {
	opts := options(t, serve(map[string][]byte{
		"/mirror" + pathOfA: zipOf(t, "README", "about A", "LICENSE", "terms", "A.de-en.xml", "<links/>",
			"A.de-en.de", "\ufeffTu\u0308r \r\n\nTür\n\xff\nTür\n...\n", "A.de-en.en", "door\r\nlost\ndoor\nbad\ngate\n...\n"),
		"/mirror/OPUS-B/v2.0/moses/de-en_GB.txt.zip": zipOf(t, "../../README", "about B", "@LICENSE", "README", "../stray", "x",
			"../B.de-en_GB.de", "Tür\nFarbe\u2028rot", "/B.de-en_GB.en_GB", "door\ncolour\tred"),
	}))
	opts.Corpora, opts.Langs = []string{"A/v1", "B/v2.0/de-en_GB"}, [2]string{"en", "de"}
	opts.Mirror = strings.Replace(opts.Mirror, "//", "//user:secret@", 1) + "/mirror/"
	report, err := Run(t.Context(), opts)
	require.NoError(t, err)
	assert.Equal(t, Counts{Read: 6, Blank: 3, Duplicate: 1, Train: 2}, report.Corpora[0].Counts)
	assert.Equal(t, Counts{Read: 8, Blank: 3, Duplicate: 2, Train: 3}, report.Total)

	files := contents(t, opts.Out)
	var saved Report
	require.NoError(t, json.Unmarshal([]byte(files[reportFile]), &saved))
	assert.Equal(t, *report, saved)
	assert.NotContains(t, files[reportFile], "secret")
	delete(files, reportFile)
	assert.Equal(t, map[string]string{
		"train.de": "Tür\nTür\nFarbe\u2028rot\n", "train.en": "door\ngate\ncolour\tred\n",
		"A-v1.de-en.README": "about A", "A-v1.de-en.LICENSE": "terms", "B-v2.0.de-en_GB.README": "about B",
	}, files)
	assert.Len(t, contents(t, filepath.Dir(opts.Out)), 1)
}

func TestSplitIsSeededAndDoesNotLeak(t *testing.T) {
	// A sentence is a number in one of several spellings, and has several translations.
	rng := rand.New(rand.NewPCG(1, 1))
	var sides [2]string
	var all [][2]string
	for range 3000 {
		var pair [2]string
		n := rng.IntN(1000)
		for i := range pair {
			pair[i] = fmt.Sprintf([]string{"über %d", "Über %d.", "„ÜBER“  %d !"}[rng.IntN(3)], n+rng.IntN(2))
			sides[i] += pair[i] + "\n"
		}
		all = append(all, pair)
	}
	number := func(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r < '0' || r > '9' }) }
	handler := serve(map[string][]byte{pathOfA: zipOf(t, "A.de", sides[0], "A.en", sides[1])})
	split := func(seed uint64, devPairs int) (sets map[string][][2]string) {
		opts := options(t, handler)
		opts.Seed, opts.Dev, opts.Test = seed, devPairs, 70
		report, err := Run(t.Context(), opts)
		require.NoError(t, err)
		sets = map[string][][2]string{}
		for name, want := range map[string]int{"train": report.Total.Train, "dev": devPairs, "test": 70} {
			for pair, err := range corpus.ReadPairs(t.Context(), corpus.Options{}, filepath.Join(opts.Out, name), opts.Langs) {
				require.NoError(t, err)
				sets[name] = append(sets[name], pair)
			}
			require.Len(t, sets[name], want)
		}
		return sets
	}

	sets := split(1, 50)
	heldOut := [2]map[string]bool{{}, {}}
	for _, pair := range slices.Concat(sets["dev"], sets["test"]) {
		require.Contains(t, all, pair)
		for i, side := range pair {
			require.False(t, heldOut[i][number(side)], "%q is held out twice", side)
			heldOut[i][number(side)] = true
		}
	}
	var want [][2]string
	for _, pair := range all {
		if !heldOut[0][number(pair[0])] && !heldOut[1][number(pair[1])] && !slices.Contains(want, pair) {
			want = append(want, pair)
		}
	}
	assert.Equal(t, want, sets["train"])
	assert.Equal(t, sets, split(1, 50))
	assert.Equal(t, sets["test"], split(1, 20)["test"])
	assert.NotEqual(t, sets["test"], split(2, 50)["test"])
}

func TestBadReplies(t *testing.T) {
	lower(t, &maxSilence, 2*time.Second)
	lower(t, &maxArchiveBytes, 4<<20)
	lower(t, &maxPairs, 100)
	sides := []string{"A.de", "eins\nzwei\n", "A.en", "one\ntwo\n"}
	good := zipOf(t, sides...)
	archive := func(members ...string) http.HandlerFunc {
		return serve(map[string][]byte{pathOfA: zipOf(t, members...)})
	}
	raw := func(reply []byte) http.HandlerFunc { return serve(map[string][]byte{pathOfA: reply}) }
	half := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(good)))
		_, _ = w.Write(good[:len(good)/2])
	}
	// patched changes the first member's entry in the list of members.
	patched := func(offset int, value byte) http.HandlerFunc {
		bad := slices.Clone(good)
		bad[bytes.Index(bad, []byte("PK\x01\x02"))+offset] = value
		return raw(bad)
	}
	var nested bytes.Buffer
	z := gzip.NewWriter(&nested)
	_, _ = z.Write([]byte(strings.Repeat("eins\n", 50)))
	require.NoError(t, z.Close())

	for cause, handler := range map[string]http.HandlerFunc{
		"not found":                 http.NotFound,
		"503 Service Unavailable":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"stopped after 10 redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, pathOfA, http.StatusFound) },
		"cut off after":             half,
		"sent nothing for": func(w http.ResponseWriter, r *http.Request) {
			if half(w, r); r.Method == http.MethodGet {
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		},
		"bytes of text/html":           raw([]byte("<!DOCTYPE html><p>Sign in")),
		"not a zip archive but 0":      raw([]byte{}),
		"damaged or cut short":         raw(good[:len(good)-30]),
		"(de): zip: checksum error":    patched(16, 0),
		"(de): zip: not a valid zip":   patched(24, 3), // it holds more than it declares
		"(de): zip: unsupported":       patched(10, 99),
		"(de) has 2 lines but A/v1 (e": archive("A.de", "eins\nzwei\n", "A.en", "one\n"),
		"has 1 lines":                  archive("A.de", nested.String(), "A.en", strings.Repeat("one\n", 50)),
		"are empty":                    archive("A.de", "", "A.en", ""),
		"none for training":            archive("A.de", "eins\neins\n", "A.en", "one\nOne.\n"),
		`0 members that end in .en, not one; it holds ["A.de" "A.fr"]`: archive("A.de", "eins", "A.fr", "un"),
		"2 members that end in .de":                                    archive(append(sides, "B.de", "drei")...),
		"times the archive's size":                                     archive("A.de", strings.Repeat("a", 2<<20), "A.en", "one"),
		"README: it is longer":                                         archive(append(sides, "README", strings.Repeat("a", 2<<20))...),
		"list of members is longer":                                    archive(slices.Repeat([]string{strings.Repeat("x", 60000), ""}, 20)...),
		"limit of 100 pairs":                                           archive("A.de", strings.Repeat("\n", 101), "A.en", strings.Repeat("\n", 101)),
		"larger than the limit":                                        raw(make([]byte, 5<<20)),
		"the archive is larger": func(w http.ResponseWriter, r *http.Request) { // with no stated length, and no end
			for err := error(nil); err == nil && r.Method == http.MethodGet; {
				_, err = w.Write(make([]byte, 1<<16))
			}
		},
	} {
		opts := options(t, handler)
		opts.Test = 1
		_, err := Run(t.Context(), opts)
		require.ErrorContains(t, err, cause)
		require.NotErrorIs(t, err, context.Canceled, cause)
		assert.Empty(t, contents(t, filepath.Dir(opts.Out)), cause)
	}
}

func TestBadOptionsAreRefusedBeforeAnyDownload(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodHead, r.Method)
		serve(map[string][]byte{pathOfA: {}})(w, r)
	}
	for cause, change := range map[string]func(*Options){
		"name a corpus":        func(o *Options) { o.Corpora = nil },
		"write NAME/VERSION":   func(o *Options) { o.Corpora = []string{"A"} },
		`"A/.." is not`:        func(o *Options) { o.Corpora = []string{"A/.."} },
		"not in the languages": func(o *Options) { o.Corpora = []string{"A/v1/de-eng"} },
		"named twice":          func(o *Options) { o.Corpora = []string{"A/v1", "A/v1/de-en"} },
		"B/v1: http":           func(o *Options) { o.Corpora = []string{"A/v1", "B/v1"} },
		"starts with http":     func(o *Options) { o.Mirror = "" },
		"from 0 to":            func(o *Options) { o.Dev = -1 },
		"path is empty":        func(o *Options) { o.Out = "" },
	} {
		opts := options(t, handler)
		change(&opts)
		_, err := Run(t.Context(), opts)
		require.ErrorIs(t, err, fault.ErrInput, cause)
		require.ErrorContains(t, err, cause)
	}
}

func TestNoFileIsReplaced(t *testing.T) {
	handler := serve(map[string][]byte{pathOfA: zipOf(t, "A.de", "eins", "A.en", "one")})
	opts := options(t, handler)
	require.NoError(t, os.Mkdir(opts.Out, 0o700))
	_, err := Run(t.Context(), opts)
	require.NoError(t, err)
	_, err = Run(t.Context(), opts)
	require.ErrorContains(t, err, "already holds a fetched corpus")

	// The user's file arrives during the first download, and is there before the second.
	out := t.TempDir()
	opts = options(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, os.WriteFile(filepath.Join(out, "train.de"), []byte("mine"), 0o600))
		handler(w, r)
	})
	opts.Out = out
	for range 2 {
		_, err = Run(t.Context(), opts)
		require.ErrorContains(t, err, "will not replace")
		assert.Equal(t, map[string]string{"train.de": "mine"}, contents(t, out))
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts := options(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			cancel()
			<-r.Context().Done()
		}
	})
	_, err := Run(ctx, opts)
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, contents(t, filepath.Dir(opts.Out)))
}
