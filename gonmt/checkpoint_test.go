package gonmt

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/resume"
)

func TestDamagedLaterCheckpointsDoNotDisplaceGoodOnes(t *testing.T) {
	device, o := openDevice(t, 1), quickOptions(t, 70)
	interrupt(t, device, o, "step 40:")
	interrupt(t, device, o, "step 60:")
	paths, err := filepath.Glob(filepath.Join(o.Out+CheckpointsSuffix, "*"))
	require.NoError(t, err)
	require.Len(t, paths, 2)
	for _, path := range paths {
		require.NoError(t, os.Truncate(path, 100))
	}
	interrupt(t, device, o, "step 20:")
	assert.FileExists(t, strings.Replace(paths[0], "40.safe", "20.safe", 1))
}

func TestDivergenceNamesTheLastGoodCheckpoint(t *testing.T) {
	defer func(usual time.Duration) { resume.Every = usual }(resume.Every)
	resume.Every = 0
	o := quickOptions(t, 100)
	o.Recipe.Rate = 1e30
	_, err := Train(t.Context(), openDevice(t, 1), o)
	require.Error(t, err)
	named := regexp.MustCompile(`last good checkpoint: (.*)\)`).FindStringSubmatch(err.Error())
	require.NotNil(t, named, err)
	assert.FileExists(t, named[1])
}
