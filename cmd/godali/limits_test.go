//go:build !race && !sanitize

package main

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/damage"
)

const (
	cappedCommand = "GODALI_TEST_CAPPED_COMMAND"
	cappedBytes   = 512 << 20
	cappedSeconds = 5 // of CPU time
)

// bomb is a small zstd file that holds a start, and then 8 GiB of a pattern.
func bomb(start, pattern string) []byte {
	frame := zstd.EncodeTo(nil, bytes.Repeat([]byte(pattern), max(1, 4<<20/len(pattern))))
	return append(zstd.EncodeTo(nil, []byte(start)), bytes.Repeat(frame, 2048)...)
}

// mirrorOf serves an archive whose German side says that it unpacks to a terabyte.
func mirrorOf(t *testing.T) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "../A.de-en.de", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	require.NoError(t, err)
	require.NoError(t, w.Close())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive.Bytes()) }))
	t.Cleanup(server.Close)
	return server.URL
}

// TestLimits runs each command line in a child, which is this test again with caps on its memory and time.
func TestLimits(t *testing.T) {
	if args := os.Getenv(cappedCommand); args != "" {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: cappedBytes, Max: cappedBytes}))
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_CPU, &syscall.Rlimit{Cur: cappedSeconds, Max: cappedSeconds}))
		os.Exit(run(t.Context(), strings.Fields(args), os.Stdin, os.Stdout, os.Stderr))
	}
	self, err := os.Executable()
	require.NoError(t, err)
	model, marian := damage.Read(t, countingModel), damage.Read(t, "../../gonmt/testdata/marian/joint")
	edited := func(files damage.Files, old, with string) []byte {
		require.Contains(t, string(files["config.json"]), old)
		return bytes.Replace(files["config.json"], []byte(old), []byte(with), 1)
	}
	npy := func(shape string) string {
		header := "{'descr': '<f4', 'shape': " + shape + "}\n"
		return string(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))) + header
	}
	const pairs, vectors, translate = "align --langs de-en FILE", "csls FILE FILE", "translate model"
	endless := bomb("", "a")
	for _, c := range []struct {
		args, message, file string
		contents            []byte
	}{
		{"bpe learn FILE --out OUT", "FILE:1: the line is longer than the limit of 16 MiB", "FILE", endless},
		{"adapt --langs de-en --train FILE --mono FILE, --method unadapted --out OUT", "limit of 16 MiB", "FILE", endless},
		{"translate model --glossary FILE", "limit of 16 MiB", "FILE", endless},
		{"translate model --glossary FILE", "limit of 200 times its size", "FILE", bomb("", strings.Repeat(" ", 9999)+"\n")},
		{pairs, "without tab-separated text", "FILE", bomb("", "\n")},
		{pairs, "limit of 16384 columns", "FILE", bomb("", strings.Repeat("a\t", 2<<20)+"\n")},
		{pairs, "within the limit of 16 MiB", "FILE", bomb("<tmx><tu><tuv><seg>", "a")},
		{pairs, "deeper than the limit of 100", "FILE", bomb("<tmx>", "<a>")},
		{"probe --config FILE", "over 1 MB", "FILE", bomb("", "#\n")},
		{"probe --config FILE", "limit of 1000 bytes", "FILE", []byte(strings.Repeat("a.", 5000) + "a = 1")},
		{"bpe apply FILE", "limit of 64 MiB", "FILE", endless},
		{vectors, "FILE:1: the line is longer than the limit of 16 MiB", "FILE", endless},
		{vectors, "8000000 dimensions, but 1 to 65536", "FILE", []byte("a" + strings.Repeat(" 1", 8_000_000))},
		{vectors, "1 to 65536 columns", "FILE", bomb(npy("(2, 65537)"), "1234")},
		{vectors, "limit of 16777216 words", "FILE", bomb(npy("(16777217, 300)"), "1234")},
		{vectors, "limit of 16777216 words", "FILE", bomb("16777217 2\n", "a \x00\x00\x80\x3f\x00\x00\x80\x3f")},
		{vectors, "the file holds fewer", "FILE", []byte(npy("(850000, 512)") + "1234")},
		{translate, "limit of 64 MiB", "model/tokenizer.json", endless},
		{translate, "1 to 4194304 subwords", "model/config.json", edited(model, `"vocabulary": 301`, `"vocabulary": 4194305`)},
		{translate, "at most 32768", "model/config.json", edited(model, `"width": 32`, `"width": 65536`)},
		{translate, "1 to 64 layers", "model/config.json", edited(model, `"encoder_layers": 1`, `"encoder_layers": 1000000000`)},
		{translate, "cannot hold", "model/config.json", edited(model, `"feed_forward": 64`, `"feed_forward": 32768`)},
		{translate, "not a safetensors file", "model/model.safetensors", append([]byte{0, 0, 0, 0, 1, 0, 0, 0}, model["model.safetensors"]...)},
		{"import marian --out OUT", "1 to 4194304", "marian/config.json", edited(marian, `"vocab_size": `, `"vocab_size": 999999`)},
		{"fetch A/v1 --langs de-en --out OUT --mirror " + mirrorOf(t), "limit of 200 times the archive's size", "FILE", nil},
	} {
		child := exec.CommandContext(t.Context(), self, "-test.run=^TestLimits$")
		child.Dir, child.Env = t.TempDir(), append(os.Environ(), cappedCommand+"="+c.args, "GOMAXPROCS=1", "CUDA_VISIBLE_DEVICES=")
		model.Write(t, child.Dir+"/model")
		marian.Write(t, child.Dir+"/marian")
		damage.Files{c.file: c.contents}.Write(t, child.Dir)
		printed, _ := child.CombinedOutput()
		assert.Equal(t, exitBadInput, child.ProcessState.ExitCode(), "%s: %.300s", c.args, printed)
		assert.Contains(t, string(printed[:min(len(printed), 1000)]), c.message, c.args)
		t.Logf("%.2f s, %3d MiB: %s", (child.ProcessState.UserTime() + child.ProcessState.SystemTime()).Seconds(),
			child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10, c.message)
	}
}
