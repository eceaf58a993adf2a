package main

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// newMirror serves a small archive as any corpus, but for A/v2, which is no archive, and A/v3, which it lacks. It returns its address.
func newMirror(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/{corpus}/{version}/moses/{archive}", func(w http.ResponseWriter, r *http.Request) {
		pair, archive := strings.TrimSuffix(r.PathValue("archive"), ".txt.zip"), zip.NewWriter(w)
		for lang := range strings.SplitSeq(pair, "-") {
			side, _ := archive.Create("A." + pair + "." + lang)
			for i := range 10 {
				_, _ = fmt.Fprintln(side, lang, i)
			}
		}
		_ = archive.Close()
	})
	mux.HandleFunc("/OPUS-A/v2/moses/{archive}", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>") })
	mux.HandleFunc("/OPUS-A/v3/moses/{archive}", http.NotFound)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetch(t *testing.T) {
	mirror := newMirror(t)
	fetch := func(args ...string) outcome {
		return execute(t, "", append([]string{"fetch", "--mirror", mirror, "--langs", "en-de", "--out", filepath.Join(t.TempDir(), "out")}, args...)...)
	}

	got := fetch("A/v1", "B/v1", "--dev-size", "2", "--test-size", "3")
	assert.Equal(t, "corpus read blank duplicate overlap train dev test A/v1 10 0 0 0 5 2 3 B/v1 10 0 10 0 0 0 0 total 20 0 10 0 5 2 3",
		strings.Join(strings.Fields(got.stdout), " "))
	assert.Contains(t, got.stderr, "A/v1 comes with no LICENSE")
	assert.Contains(t, fetch("A/v1", "--dev-size", "0", "--test-size", "0", "--seed", "5", "--json").stdout, `"seed": 5`)
	assert.Equal(t, exitBadInput, fetch("A/v1").status, "too few pairs")
	assert.Equal(t, exitBadInput, fetch("A/v3").status, "not found")
	assert.Equal(t, exitFailed, fetch("A/v2").status, "not an archive")
}
