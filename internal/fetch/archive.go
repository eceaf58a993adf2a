package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// smallBytes limits an archive's list of members, its README and its LICENSE.
const smallBytes = 1 << 20

var errLongListing = fault.Input("the archive's list of members is longer than the limit of %d MiB", smallBytes>>20)

// unpack copies the archive's notices to dir and returns its pairs. No member's name becomes a path,
// and the zip reader gives no more of a member than the size that is checked here.
func (s source) unpack(ctx context.Context, file io.ReaderAt, size int64, dir string) (corpus.Pairs, error) {
	members, err := list(file, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", s.name, s.url.Redacted(), err)
	}
	var names [2]string
	var open [2]func() (io.ReadCloser, error)
	for i, lang := range s.langs {
		side, err := findSide(members, lang, size)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		names[i], open[i] = fmt.Sprintf("%s (%s)", s.name, lang), side.Open
	}
	for _, notice := range []string{"README", "LICENSE"} {
		i := slices.IndexFunc(members, func(m *zip.File) bool { return path.Base(m.Name) == notice })
		if i < 0 {
			progress.Warnf(ctx, "%s comes with no %s; look up its terms of use on OPUS", s.name, notice)
		} else if err := copyNotice(members[i], filepath.Join(dir, s.stem+"."+notice)); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", s.name, notice, err)
		}
	}
	return corpus.ReadMembers(ctx, corpus.Options{SkipInvalid: true}, names, open), nil
}

// list returns the members that are plain files.
func list(file io.ReaderAt, size int64) ([]*zip.File, error) {
	rationed := &ration{file, smallBytes}
	archive, err := zip.NewReader(rationed, size)
	rationed.left = math.MaxInt64
	if err == nil {
		return slices.DeleteFunc(archive.File, func(m *zip.File) bool { return !m.Mode().IsRegular() }), nil
	}
	if errors.Is(err, errLongListing) {
		return nil, err
	}
	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0)
	if kind := http.DetectContentType(head[:n]); kind != "application/zip" {
		return nil, fmt.Errorf("the reply is not a zip archive but %d bytes of %s", size, kind)
	}
	return nil, fmt.Errorf("the archive is damaged or cut short (%w); try again", err)
}

// A ration lets only so many bytes be read, as the zip reader keeps all that it reads of the list of members.
type ration struct {
	io.ReaderAt
	left int64
}

func (r *ration) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errLongListing
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func findSide(members []*zip.File, lang string, archiveSize int64) (*zip.File, error) {
	var found []*zip.File
	var names []string
	for _, m := range members {
		if strings.HasSuffix(m.Name, "."+lang) {
			found = append(found, m)
		}
		names = append(names, m.Name)
	}
	if len(found) != 1 {
		return nil, fault.Input("the archive has %d members that end in .%s, not one; it holds %.80q", len(found), lang, names[:min(len(names), 10)])
	}
	if size := found[0].UncompressedSize64; size > uint64(max(smallBytes, corpus.MaxExpansion*archiveSize)) {
		return nil, fault.Input("the %s side unpacks to %d bytes, over the limit of %d times the archive's size", lang, size, corpus.MaxExpansion)
	}
	return found[0], nil
}

func copyNotice(member *zip.File, target string) error {
	if member.UncompressedSize64 > smallBytes {
		return fault.Input("it is longer than the limit of %d MiB", smallBytes>>20)
	}
	r, err := member.Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	text, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return os.WriteFile(target, text, 0o666)
}
