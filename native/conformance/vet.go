package conformance

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/native"
)

func init() {
	native.RegisterCheck(func(device *native.Device) error {
		quick := slices.DeleteFunc(Cases(device.Info()), func(c Case) bool { return !c.Quick })
		path, _ := verdictPath(device.Info(), quick) // without one, every use is a first
		return vet(device, quick, path)
	})
}

const verdictVersion = 1

// A verdict is the stored result of a card's first use.
type verdict struct {
	Version int         `json:"version"`
	Device  native.Info `json:"device"`
	Fault   string      `json:"fault,omitempty"`
}

// verdictPath names a file in the user's cache folder after the card, its driver, the libraries and the cases.
func verdictPath(info native.Info, cases []Case) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	library, err := os.Open(info.Card.Path)
	if err != nil {
		return "", err
	}
	defer library.Close()
	h := sha256.New()
	_, _ = fmt.Fprintln(h, info.Name, info.Card.CUDA, info.Card.Driver, info.Library, cases) // a hash never fails
	if _, err := io.Copy(h, library); err != nil {
		return "", err
	}
	return filepath.Join(cardFolder(cache, info), fmt.Sprintf("%x.json", h.Sum(nil)[:16])), nil
}

func cardFolder(cache string, info native.Info) string {
	return filepath.Join(cache, "godali", "cards", "card-"+filepath.Base(info.Card.UUID))
}

// vet runs the cases, unless the file at path, which may be "", has their verdict.
func vet(device *native.Device, cases []Case, path string) error {
	var v verdict
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &v) != nil || v.Version != verdictVersion {
		v = verdict{Version: verdictVersion, Device: device.Info()}
		for _, c := range cases {
			if err := c.Check(context.Background(), device); errors.As(err, new(wrongResult)) {
				v.Fault = err.Error()
				break
			} else if err != nil { // such as a full memory, which may pass
				return fmt.Errorf("its operators could not be checked: %w", err)
			}
		}
		if path != "" {
			_ = atomicfile.Write(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(v) }) // costs only another check
		}
	}
	if v.Fault != "" {
		return fmt.Errorf("it gave a wrong result: %s ('godali doctor' checks it again)", v.Fault)
	}
	return nil
}

// Forget drops what is remembered of a card, so that its next use checks it again.
func Forget(device native.Info) error {
	if cache, err := os.UserCacheDir(); err == nil && device.Card != nil {
		return os.RemoveAll(cardFolder(cache, device))
	}
	return nil
}
