package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTranslationShardsMergeIntoTheOutputOfOneProcess(t *testing.T) {
	text := strings.Repeat("eins zwei\n\ndrei eins sechs\r\nzwei\nvier drei\n", 3) + "sechs"
	for _, flags := range [][]string{nil, {"--window-lines", "3", "--n-best", "2", "--glossary", tempFile(t, "terms.tsv", "Drei\tfour five\n")}} {
		whole := slices.Concat([]string{"translate", countingModel, "--threads", "1"}, flags)
		merge := slices.Concat(whole, []string{"--shards", t.TempDir()})
		for i := range 3 {
			assert.Equal(t, exitBadInput, execute(t, text, merge...).status)
			assert.Empty(t, succeed(t, text, append(merge, "--shard", fmt.Sprint(i+1, "/", 3))...))
		}
		assert.Equal(t, succeed(t, text, whole...), succeed(t, text, merge...))
		assert.Contains(t, execute(t, text+" eins", merge...).stderr, "other input")
		assert.Contains(t, execute(t, text, append(merge, "--beam", "2")...).stderr, "--beam")
		assert.Contains(t, execute(t, text, append(merge, countingModel)...).stderr, "other model files")
	}
}

func TestCSLSShardsMergeIntoTheOutputOfOneProcess(t *testing.T) {
	german, english := quarterTurn(t)
	merge := []string{"csls", german, english, "--shards", t.TempDir()}
	for _, round := range []string{"1", "2"} {
		for _, part := range []string{"1/2", "2/2"} {
			assert.Empty(t, succeed(t, "", append(merge, "--shard", part, "--round", round)...))
		}
	}
	assert.Equal(t, succeed(t, "", merge[:3]...), succeed(t, "", merge...))
}

func TestShardFlagsAreObeyedOrRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "parts")
	for message, args := range map[string][]string{
		"needs --shards":          {"translate", countingModel, "--shard", "1/2"},
		"such as 3/8":             {"translate", countingModel, "--shards", dir, "--shard", "3"},
		"there is no shard 0/2":   {"translate", countingModel, "--shards", dir, "--shard", "0/2"},
		"--out applies":           {"translate", countingModel, "--shards", dir, "--shard", "1/2", "--out", dir + ".en"},
		"--device applies":        {"translate", countingModel, "--shards", dir, "--device", "cpu"},
		"holds no shards":         {"translate", countingModel, "--shards", dir},
		"tags":                    {"translate", countingModel, "--shards", dir, "--shard", "1/2", "--domain", "law"},
		"needs its round":         {"csls", "a", "b", "--shards", dir, "--shard", "1/2"},
		"applies only to --shard": {"csls", "a", "b", "--round", "1"},
	} {
		got := execute(t, "eins\n", args...)
		assert.Equal(t, exitBadInput, got.status, message)
		assert.Contains(t, got.stderr, message)
	}
	assert.NoDirExists(t, dir)
}
