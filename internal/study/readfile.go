package study

import (
	"bytes"
	"errors"
	"io/fs"
	"syscall"
)

// readIfThere returns nil for a file that does not exist. It makes the system calls itself,
// since setting up an os.File and offering it to the poller costs as much as reading a small file.
func readIfThere(path string, text *bytes.Buffer) ([]byte, error) {
	file, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	for errors.Is(err, syscall.EINTR) {
		file, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = syscall.Close(file) }() // Nothing was written, so nothing can be lost.
	text.Reset()
	for {
		text.Grow(bytes.MinRead)
		room := text.AvailableBuffer()
		switch n, err := syscall.Read(file, room[:cap(room)]); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		case n == 0:
			return text.Bytes(), nil
		default:
			text.Write(room[:n])
		}
	}
}
