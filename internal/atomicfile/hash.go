package atomicfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Hash is the SHA-256 of a file, or of the names and contents of a folder's entries.
func Hash(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	if entries, err := os.ReadDir(path); err == nil {
		for _, e := range entries {
			inner, err := Hash(filepath.Join(path, e.Name()))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(hash, "%q %s\n", e.Name(), inner)
		}
	} else if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
