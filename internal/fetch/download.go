package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// Tests lower these limits.
var (
	maxArchiveBytes int64 = 16 << 30
	maxSilence            = 2 * time.Minute
)

var namePattern = regexp.MustCompile(`^(\w[\w.+-]*)/(\w[\w.+-]*)(?:/([A-Za-z]\w*)-([A-Za-z]\w*))?$`)

// A source is one corpus's archive on the server.
type source struct {
	name  string // as the user wrote it
	stem  string // starts the names of its README and LICENSE
	url   *url.URL
	langs [2]string // OPUS's codes for the source and target language
}

func parseSources(opts Options) ([]source, error) {
	base, err := url.Parse(opts.Mirror)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, fault.Input("the mirror must be an address that starts with http:// or https://")
	}
	var sources []source
	for _, name := range opts.Corpora {
		m := namePattern.FindStringSubmatch(name)
		if m == nil {
			return nil, fault.Input("%q is not a corpus: write NAME/VERSION or NAME/VERSION/PAIR, as in EMEA/v3 or OpenOffice/v3/de-en_GB", name)
		}
		if m[3] == "" {
			m[3], m[4] = min(opts.Langs[0], opts.Langs[1]), max(opts.Langs[0], opts.Langs[1])
		}
		pair := m[3] + "-" + m[4]
		s := source{name, m[1] + "-" + m[2] + "." + pair, base.JoinPath("OPUS-"+m[1], m[2], "moses", pair+".txt.zip"), [2]string(m[3:])}
		if !s.gives(opts.Langs) {
			slices.Reverse(s.langs[:])
		}
		if !s.gives(opts.Langs) || s.langs[0] == s.langs[1] {
			return nil, fault.Input("%s is not in the languages %s and %s", name, opts.Langs[0], opts.Langs[1])
		}
		if slices.ContainsFunc(sources, func(other source) bool { return other.stem == s.stem }) {
			return nil, fault.Input("%s is named twice", name)
		}
		sources = append(sources, s)
	}
	if len(sources) == 0 {
		return nil, fault.Input("name a corpus to fetch, such as EMEA/v3")
	}
	return sources, nil
}

// gives reports whether the source's languages are langs, or regional forms of them.
func (s source) gives(langs [2]string) bool {
	return strings.HasPrefix(s.langs[0]+"_", langs[0]+"_") && strings.HasPrefix(s.langs[1]+"_", langs[1]+"_")
}

// check finds a wrong name or an oversized archive before anything is downloaded.
func (s source) check(ctx context.Context) error {
	return s.request(ctx, http.MethodHead, func(*http.Response, func()) error { return nil })
}

// download writes the archive to w, and returns its size and SHA-256.
func (s source) download(ctx context.Context, w io.Writer) (size int64, sum string, err error) {
	hash := sha256.New()
	err = s.request(ctx, http.MethodGet, func(reply *http.Response, alive func()) error {
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("the server answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
		}
		task := progress.Start(ctx, "downloading "+s.name, max(0, reply.ContentLength), "bytes")
		defer task.Done()
		watch := watcher(func(n int) { task.Add(int64(n)); alive() })
		size, err = io.Copy(io.MultiWriter(w, hash, watch), io.LimitReader(reply.Body, maxArchiveBytes+1))
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("the reply was cut off after %d bytes; try again", size)
		case size > maxArchiveBytes:
			return errTooLarge()
		}
		return err
	})
	return size, hex.EncodeToString(hash.Sum(nil)), err
}

// request hands the server's reply to read, which must call alive at least every maxSilence.
func (s source) request(ctx context.Context, method string, read func(reply *http.Response, alive func()) error) (err error) {
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(maxSilence, cancel)
	defer timer.Stop()
	defer func() {
		if wrapper, ok := errors.AsType[*url.Error](err); ok {
			err = wrapper.Err // it repeats the address
		}
		switch {
		case err == nil:
			return
		case ctx.Err() != nil:
			err = ctx.Err()
		case watched.Err() != nil:
			err = fmt.Errorf("the server sent nothing for %v; try again", maxSilence)
		}
		err = fmt.Errorf("%s: %s: %w", s.name, s.url.Redacted(), err)
	}()
	request, err := http.NewRequestWithContext(watched, method, s.url.String(), nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	switch {
	case reply.StatusCode == http.StatusNotFound:
		return fault.Input("not found; check the name, version and language pair, whose case matters")
	case reply.ContentLength > maxArchiveBytes:
		return errTooLarge()
	}
	return read(reply, func() { timer.Reset(maxSilence) })
}

func errTooLarge() error {
	return fault.Input("the archive is larger than the limit of %d GiB", maxArchiveBytes>>30)
}

// A watcher is told how many bytes are written to it.
type watcher func(n int)

func (w watcher) Write(p []byte) (int, error) {
	w(len(p))
	return len(p), nil
}
