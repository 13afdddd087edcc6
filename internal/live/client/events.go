package client

import (
	"bytes"
	"errors"
	"io"

	"github.com/loadline/loadline/internal/core/clock"
)

// firstBufferBytes holds a few chunks. It is small because every open stream has one.
const firstBufferBytes = 1024

var (
	errTooLong    = errors.New("too many bytes with no token")
	byteOrderMark = []byte("\xef\xbb\xbf")
)

// An sseEvent is one server-sent event. Its data is valid until the next is read.
type sseEvent struct {
	data    []byte
	isError bool
}

// An eventReader splits a body into server-sent events, and notes when their bytes arrived.
type eventReader struct {
	body io.Reader
	now  func() clock.Time
	// allowance is how many more bytes may be read. The caller renews it at each
	// token, which bounds the buffer and ends a stream that says nothing for ever.
	allowance int
	// arrived is the time of the latest read.
	arrived clock.Time

	buffer   []byte
	start    int  // of the bytes in buffer that are not yet split
	searched int  // how many of them are known to hold no line end
	afterCR  bool // a line feed that comes next ends no further line
	err      error
	data     []byte
}

// opening returns the body's first byte other than white space, without consuming it.
func (r *eventReader) opening() (byte, error) {
	for {
		rest := bytes.TrimPrefix(r.buffer[r.start:], byteOrderMark)
		if !bytes.HasPrefix(byteOrderMark, rest) {
			rest = bytes.TrimLeft(rest, " \t\r\n")
			r.start = len(r.buffer) - len(rest)
			if len(rest) > 0 {
				return rest[0], nil
			}
		}
		if !r.fill() {
			return 0, r.err
		}
	}
}

// rest returns all that is left of the body.
func (r *eventReader) rest() ([]byte, error) {
	for r.fill() {
	}
	if errors.Is(r.err, io.EOF) {
		return r.buffer[r.start:], nil
	}
	return r.buffer[r.start:], r.err
}

// next returns the next event that has data, or io.EOF.
func (r *eventReader) next() (sseEvent, error) {
	var e sseEvent
	hasData := false
	r.data = r.data[:0]
	for {
		line, ok := r.line()
		// The standard drops an event that the stream's end leaves open. It is kept
		// here, since servers omit the last blank line, and half a chunk is not JSON.
		if len(line) == 0 && (hasData || e.isError) && (ok || errors.Is(r.err, io.EOF)) {
			e.data = r.data
			return e, nil
		}
		if !ok {
			return sseEvent{}, r.err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "error": // older llama.cpp
			e.isError = true
			fallthrough
		case "data":
			if hasData {
				r.data = append(r.data, '\n')
			}
			r.data = append(r.data, value...)
			hasData = true
		case "event":
			e.isError = string(value) == "error"
		}
	}
}

// line returns the next line, which ends in LF, CRLF or CR.
func (r *eventReader) line() ([]byte, bool) {
	for {
		if r.afterCR && r.start < len(r.buffer) {
			r.afterCR = false
			if r.buffer[r.start] == '\n' {
				r.start++
			}
		}
		rest := r.buffer[r.start:]
		if i := indexLineEnd(rest[r.searched:]); i >= 0 {
			end := r.searched + i
			r.start = r.start + end + 1
			r.searched = 0
			r.afterCR = rest[end] == '\r'
			return rest[:end], true
		}
		r.searched = len(rest)
		if r.fill() {
			continue
		}
		rest = r.buffer[r.start:]
		if len(rest) == 0 || !errors.Is(r.err, io.EOF) {
			return nil, false
		}
		r.start = len(r.buffer)
		r.searched = 0
		return rest, true
	}
}

// indexLineEnd is bytes.IndexAny for CR and LF, several times faster.
func indexLineEnd(text []byte) int {
	const window = 512 // so that a text of many CRs and no LF is not searched again for each
	for from := 0; from < len(text); from += window {
		part := text[from:min(from+window, len(text))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return from + cr
		}
		if end >= 0 {
			return from + end
		}
	}
	return -1
}

// fill reads more of the body, and reports whether it got any.
func (r *eventReader) fill() bool {
	for r.err == nil {
		if r.allowance <= 0 {
			r.err = errTooLong
			break
		}
		r.makeRoom()
		var n int
		n, r.err = r.body.Read(r.buffer[len(r.buffer):cap(r.buffer)])
		if n > 0 {
			r.arrived = r.now()
			r.buffer = r.buffer[:len(r.buffer)+n]
			r.allowance -= n
			return true
		}
	}
	return false
}

func (r *eventReader) makeRoom() {
	if r.start > 0 {
		r.buffer = r.buffer[:copy(r.buffer, r.buffer[r.start:])]
		r.start = 0
	}
	if held := len(r.buffer); held == cap(r.buffer) {
		size := max(firstBufferBytes, held+min(held, r.allowance))
		r.buffer = append(make([]byte, 0, size), r.buffer...)
	}
}
