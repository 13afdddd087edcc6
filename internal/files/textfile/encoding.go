package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	utf8BOM = "\xef\xbb\xbf"
	// headSize is how much of a file is looked at to refuse one that is not text.
	headSize = 512
)

// decode reads raw as UTF-8, or as the UTF-16 that its byte-order mark announces.
func decode(name string, raw io.Reader) io.Reader {
	text := transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	return &lineEnds{from: transform.NewReader(text, &invalidBytes{name: name})}
}

// invalidBytes is a transformer that notes the first line that is not UTF-8. It gives each invalid byte a
// character of its own, where a decoder would write U+FFFD for all, so that different names stay different.
type invalidBytes struct {
	transform.NopResetter
	name  string
	lines int // that have ended so far
}

func (t *invalidBytes) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		t.lines += bytes.Count(src, []byte("\n"))
		return copy(dst, src), len(src), nil
	}
	for read < len(src) {
		r, size := utf8.DecodeRune(src[read:])
		switch {
		case len(dst)-written < utf8.UTFMax:
			return written, read, transform.ErrShortDst
		case !atEOF && !utf8.FullRune(src[read:]):
			return written, read, transform.ErrShortSrc
		case r == '\n':
			t.lines++
		case r == utf8.RuneError && size == 1:
			noteInvalidBytes(t.name, t.lines+1)
			r = substitute(src[read])
		}
		written += utf8.EncodeRune(dst[written:], r)
		read += size
	}
	return written, read, nil
}

// substitute is the character with a byte's number, moved up where that is a control code, which YAML refuses.
func substitute(b byte) rune {
	if b < 0xa0 {
		return rune(b) + 0x80
	}
	return rune(b)
}

// notedFiles holds the names of the files that have had their note, since a study reads a file many times.
var notedFiles sync.Map

// notes is where the note goes. It is written here, so that no reader of a file can forget it.
var notes io.Writer = os.Stderr

func noteInvalidBytes(name string, line int) {
	if _, noted := notedFiles.LoadOrStore(name, true); !noted {
		_, _ = fmt.Fprintf(notes, "Note: %s:%d has bytes that are not UTF-8, so its text may be shown wrongly; save the file as UTF-8.\n", name, line)
	}
}

var binaryFormats = []struct{ magic, advice string }{
	{"PK\x03\x04", "it is a zip archive or an Excel workbook; unpack it, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "it is an Excel workbook; save the sheet as CSV"},
	{"PAR1", "it is a Parquet file; export it as CSV or JSON lines"},
	{"\xfd7zXZ", "it is compressed with xz; unpack it, or use gzip or zstd"},
	{"BZh91AY", "it is compressed with bzip2; unpack it, or use gzip or zstd"},
	{"version https://git-lfs", "it is a Git LFS pointer; fetch the real file with `git lfs pull`"},
}

func refuseBinary(head []byte) error {
	for _, format := range binaryFormats {
		if startsWith(head, format.magic) {
			return errors.New(format.advice)
		}
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), head)
	if bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it is not a text file, or not in UTF-8; save it as UTF-8")
	}
	return nil
}

// lineEnds is a reader that turns \r\n and a lone \r into \n.
type lineEnds struct {
	from    io.Reader
	afterCR bool
}

// Read fills p if it can, because whole lines in the buffer are parsed faster than pieces.
func (l *lineEnds) Read(p []byte) (filled int, err error) {
	for filled < len(p) && err == nil {
		var n int
		n, err = l.from.Read(p[filled:])
		filled += l.convert(p[filled : filled+n])
	}
	return filled, err
}

// convert rewrites text in place, and returns its new length.
func (l *lineEnds) convert(text []byte) int {
	if !l.afterCR && bytes.IndexByte(text, '\r') < 0 {
		return len(text)
	}
	kept := 0
	for _, b := range text {
		endsCRLF := b == '\n' && l.afterCR
		l.afterCR = b == '\r'
		if l.afterCR {
			b = '\n'
		}
		if !endsCRLF {
			text[kept] = b
			kept++
		}
	}
	return kept
}
