package sweep

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/studytest"
)

func FuzzIndentingAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add([]byte(`{"a":[1,{},[],"x\"{,:\\"],"b":{"c":null}}`))
	f.Add([]byte(`{}`))
	f.Add([]byte(`"text"`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var compact, want bytes.Buffer
		if json.Compact(&compact, text) != nil || json.Indent(&want, compact.Bytes(), "    ", "  ") != nil {
			return
		}
		if got := appendIndented(nil, compact.Bytes(), 2); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("got\n%s\nwant\n%s", got, &want)
		}
		if first := compact.Bytes()[0]; first != '{' && first != '[' {
			return
		}
		compact.WriteString(`,"next":[1]}`)
		if got := appendIndented(nil, compact.Bytes(), 2); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("with text after the value, got\n%s\nwant\n%s", got, &want)
		}
	})
}

func FuzzFloatsAreWrittenAsTheStandardLibraryWouldWriteThem(f *testing.F) {
	for _, v := range []float64{0, math.Copysign(0, -1), -0.25, 1e-6, 9.9e-7, 1.5e-10, 9.9e20, 1e21, math.Inf(1), math.NaN()} {
		f.Add(v)
	}
	f.Fuzz(func(t *testing.T, v float64) {
		var w jsonWriter
		w.float(v)
		want, err := json.Marshal(v)
		if (w.err == nil) != (err == nil) || err == nil && !bytes.Equal(w.text, want) {
			t.Errorf("got %s and %v, want %s and %v", w.text, w.err, want, err)
		}
	})
}

func TestPointsAreWrittenAsTheStandardLibraryWouldWriteThem(t *testing.T) {
	const scenario = "{model: llama-3.1-8b, requests: 40, rate: 30, output: 9, slo: 'ttft.p99<50ms', cluster: {engine: {max_num_seqs: 2}}}"
	for _, options := range []Options{{Seeds: 1}, {Seeds: 3}, {Seeds: 1, Capacity: true}} {
		options.Vary = []string{"replicas=1,3", "tp=1,3", "output=1,9"}
		r, written := finish(t, start(t, study.Simulator, scenario, options), View{})
		var want bytes.Buffer
		studytest.Must(t, atomicfile.JSON(r)(&want))
		if !strings.HasPrefix(written, want.String()) || r.Failed != 4 {
			t.Fatalf("with %d points not run, got\n%s\nwant\n%s", r.Failed, written, &want)
		}

		decodedAgain, fromFile := *r, *r
		decodedAgain.source, fromFile.source = new(*r.source), nil
		decodedAgain.source.kept = nil
		for _, other := range []*Result{&decodedAgain, &fromFile} {
			var document, rows bytes.Buffer
			studytest.Must(t, other.WriteJSONAndCSV(&document, &rows))
			if got := document.String() + rows.String(); got != written {
				t.Errorf("without the kept figures, got\n%s\nwant\n%s", got, written)
			}
		}
	}
}
