package ui

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/files/badinput"
)

// maxRequestBytes bounds a request's body, except for an upload.
const maxRequestBytes = 1 << 20

// An outcome is the reply to a request that is answered at once. Bad input is an outcome like any
// other, with status 200, since a browser logs every other status as an error of the page.
type outcome[T any] struct {
	Value   *T       `json:"value,omitempty"`
	Problem *problem `json:"problem,omitempty"`
}

// reply makes a handler of a function from one JSON value to another.
func reply[In, Out any](answer func(In) (*Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		call := func() (value *Out, err error) {
			defer bug.Catch(&err, nil)
			request, err := readJSON[In](w, r)
			if err != nil {
				return nil, err
			}
			return answer(request)
		}
		value, err := call()
		writeOutcome(w, value, err)
	}
}

func readJSON[T any](w http.ResponseWriter, r *http.Request) (value T, err error) {
	err = json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&value)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return value, badinput.Errorf("the page takes a scenario of up to 1 MiB; name a larger file when you start loadline ui")
	}
	return value, err
}

func writeOutcome[T any](w http.ResponseWriter, value *T, err error) {
	w.Header().Set("Content-Type", "application/json")
	// A failed write means that the page has gone, and there is nobody to tell.
	_ = json.NewEncoder(w).Encode(outcome[T]{value, problemOf(err)})
}
