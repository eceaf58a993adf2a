package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/bench/doctor"
	"github.com/godali/godali/internal/fakecard"
)

func TestDoctorChecksTheCPU(t *testing.T) {
	text := succeed(t, "", "doctor", "--device=cpu", "--cases=quick")
	assert.Contains(t, text, "oneDNN")
	assert.Regexp(t, `cases +[1-9]\d+ passed, 0 failed`, text)
	for _, flag := range []string{"--cases=some", "--operator=sort", "--device=tpu"} {
		assert.Equal(t, exitBadInput, execute(t, "", "doctor", flag).status, flag)
	}
}

func TestDoctorSaysWhatACardWouldLack(t *testing.T) {
	t.Setenv("GODALI_CUDA_LIBRARY", "")
	got := execute(t, "", "doctor", "--cases=quick", "--operator=convert")
	assert.Regexp(t, `(no card|UNUSABLE) +device cuda:0: there is no CUDA library at `, got.stdout)
	assert.Equal(t, strings.Contains(got.stdout, "UNUSABLE"), got.status != 0, "only a card that is there is a fault")
}

func TestVersion(t *testing.T) {
	assert.Regexp(t, `^godali (devel|v\S+), go\S+, linux/\w+, oneDNN \d+\.\d+\.\d+\n$`, succeed(t, "", "--version"))
}

func TestDoctorFindsBadCards(t *testing.T) {
	card := fakecard.Install(t)
	got := execute(t, "", "doctor", "--cases=quick", "--operator=convert", "--json")
	assert.Equal(t, exitFailed, got.status)
	var report doctor.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	assert.Equal(t, card.Path, report.Library)
	sound := map[string]bool{}
	for _, d := range report.Devices {
		sound[d.Device] = len(d.Failures) == 0
	}
	assert.Equal(t, map[string]bool{"cpu": true, "cuda:0": false, "cuda:1": false}, sound)

	t.Setenv("FAKE_CARD_FAILS", "open")
	got = execute(t, "", "doctor", "--cases=quick", "--operator=convert")
	assert.Equal(t, exitFailed, got.status)
	assert.Regexp(t, "UNUSABLE .*the driver is too old", got.stdout)
}

func TestAutoSaysWhyItPassesOverACard(t *testing.T) {
	fakecard.Install(t)
	assert.Regexp(t, `warning: using the CPU: .*wrong result.*\ndevice: cpu`, execute(t, "", "translate", t.TempDir()).stderr)
	got := execute(t, "", "translate", t.TempDir(), "--device=cuda")
	assert.Equal(t, exitFailed, got.status)
	assert.NotContains(t, got.stderr, "device: cpu")
}
