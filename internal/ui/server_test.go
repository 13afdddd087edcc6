package ui_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/cli"
	"github.com/loadline/loadline/internal/testkit/randomscenario"
	"github.com/loadline/loadline/internal/ui"
)

const traceRows = "timestamp,input_tokens,output_tokens\n0,100,10\n1,200,20\n"

// The YAML view, the form and the command are three spellings of one scenario.
func TestAnyScenarioSurvivesTheTripFromYAMLToFlags(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	for seed := range uint64(40) {
		want := string(randomscenario.New(seed, dir).YAML())
		read := s.post("yaml", want)
		if !read.Get("0.value").Exists() {
			t.Fatalf("scenario %d: %s", seed, read)
		}
		described := s.post("describe", json.RawMessage(read.Get("0.value").Raw))
		if got := described.Get("0.value.yaml").String(); got != want {
			t.Fatalf("scenario %d: %s %s\ngot:\n%s\nwant:\n%s", seed, read.Get("0.problem"), described.Get("0.problem"), got, want)
		}
	}
}

func TestTheFiguresAndEachPointOfTheCurveAreThoseOfTheCommand(t *testing.T) {
	s := start(t)
	events := s.post("explore", setup("include=mixed-slo", "model=qwen3-8b", "rate=40", "requests=600", "cluster.tiers.cpu={size: 8GB, bandwidth: 20GB/s}", "tenant=it's $me"))
	command := events.Get("#(command).command").String()
	check := func(figures gjson.Result, command string) {
		printed := runCommand(t, command)
		for _, name := range []string{"ttft_ms.mean", "ttft_ms.p99", "tpot_ms.mean", "throughput.requests_per_s", "requests.ok"} {
			// Dividing a rate among clients rounds it, which can move an arrival by a nanosecond.
			if !(math.Abs(figures.Get(name).Num/printed.Get(name).Num-1) < 1e-6) {
				t.Errorf("%s: the page has %s %s, and the command prints %s", command, name, figures.Get(name), printed.Get(name))
			}
		}
	}
	check(events.Get("#(report).run.figures"), command)
	check(events.Get("#(point.level==16).point.figures"), command+" --rate 16")
}

func TestThePageReadsOnlyWhatItWasGiven(t *testing.T) {
	given, other := t.TempDir(), t.TempDir()
	t.Chdir(given)
	secret := filepath.Join(other, "secret.yaml")
	for path, text := range map[string]string{
		"trace.csv": traceRows, secret: "sesame: 1\n", filepath.Join(other, "trace.csv"): traceRows, filepath.Join(other, "config.json"): `{"model_type": "sesame"}`,
		"shared/records.jsonl": "", "shared/scenario.yaml": "include: " + secret,
	} {
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte(text), 0o666))
	}
	must(t, os.Symlink(other, "link"))
	must(t, os.Mkdir("linked", 0o777))
	must(t, os.Symlink(filepath.Join(other, "config.json"), "linked/config.json"))
	must(t, os.MkdirAll("deep/inner", 0o777))
	must(t, os.Symlink(filepath.Join(other, "trace.csv"), "deep/inner/trace.csv"))
	s := start(t, ".")
	if events := s.post("explore", setup("cluster.step_time=1ms", "trace=trace.csv")); events.Get("#(report).run.figures.requests.ok").Int() != 2 {
		t.Fatalf("a trace in the named folder gave %s", events)
	}
	refused := func(what string, reply gjson.Result) {
		t.Helper()
		if message := reply.Get("#(problem).problem.message").String(); !strings.Contains(message, "the page") || strings.Contains(reply.Raw, "sesame") {
			t.Errorf("%s gave %s", what, reply)
		}
	}
	for _, assignment := range []string{
		"trace=" + other + "/trace.csv", "trace=link/trace.csv", "trace=deep", "trace=../" + filepath.Base(other) + "/trace.csv", "trace=absent.csv",
		"clients.b={trace: {file: trace.csv, header: " + secret + "}}", "tokenizer=" + secret, "cluster.profile=" + secret,
		"model=" + other, "model=linked", "model=some-org/some-model", "include=" + secret, `"include"=chatbot,` + secret,
		"cluster.command=trtllm-serve m --config " + secret, "cluster={pools: {a: {command: trtllm-serve m --config " + secret + "}}}",
	} {
		refused(assignment, s.post("explore", setup("cluster.step_time=1ms", assignment)))
	}
	refused("a path that holds a value", s.post("explore", ui.Setup{Settings: []ui.Setting{{Path: "include=" + secret + ",x", Value: "y"}}}))
	refused("a scenario file", s.post("explore", ui.Setup{Files: []string{secret}}))
	refused("an include in the YAML view", s.post("yaml", "include: "+secret))
	refused("a trace in the YAML view", s.post("yaml", "trace: "+other+"/trace.csv"))
	refused("results elsewhere", s.post("results", []string{other}))
	refused("results that include a file", s.post("results", []string{"shared"}))
	refused("a huge fleet", s.post("explore", setup("cluster.replicas=50000")))
	refused("a huge backlog", s.post("explore", setup("max_in_flight=100000000")))
}

func TestNoFolderOfThePageIsListed(t *testing.T) {
	s := start(t)
	for path, want := range map[string]int{"/": http.StatusOK, "/vendor/uplot.js": http.StatusOK, "/vendor/": http.StatusNotFound, "/vendor": http.StatusNotFound} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, nil)
		must(t, err)
		if status, _ := s.do(request); status != want {
			t.Errorf("%s has the status %d, want %d", path, status, want)
		}
	}
}

func TestAnUploadCanBeReplayedAndIsRemovedAtTheEnd(t *testing.T) {
	var path string
	t.Run("while serving", func(t *testing.T) {
		s := start(t)
		upload := func(name string) gjson.Result {
			request, err := http.NewRequest(http.MethodPost, s.url+"/api/upload?name="+name, strings.NewReader(traceRows))
			must(t, err)
			_, reply := s.do(request)
			return gjson.Parse(reply)
		}
		if reply := upload("..%2Fescape.csv"); !reply.Get("problem").Exists() {
			t.Errorf("a name with a folder gave %s", reply)
		}
		path = upload("my+log.csv").Get("value").String()
		if events := s.post("explore", setup("cluster.step_time=1ms", "trace.file="+path)); events.Get("#(report).run.figures.tokens.input").Int() != 300 {
			t.Errorf("the upload gave %s", events)
		}
	})
	if _, err := os.Stat(path); path == "" || err == nil {
		t.Errorf("%q is still there", path)
	}
}

func TestForeignHostsOriginsAndTokensAreRefused(t *testing.T) {
	const token = "a-token-of-some-length"
	open := start(t)
	t.Setenv("LOADLINE_UI_TOKEN", token)
	locked := start(t)
	for _, c := range []struct {
		site                   site
		host, origin, password string
		want                   int
	}{
		{site: open, origin: open.url, want: http.StatusOK},
		{site: open, host: "localhost:1", want: http.StatusOK},
		{site: open, host: "rebound.invalid", want: http.StatusForbidden},
		{site: open, origin: "http://other.invalid", want: http.StatusForbidden},
		{site: open, origin: "null", want: http.StatusForbidden},
		{site: locked, want: http.StatusUnauthorized},
		{site: locked, password: "wrong", want: http.StatusUnauthorized},
		{site: locked, host: "team.invalid", password: token, want: http.StatusOK},
		{site: locked, origin: "http://other.invalid", password: token, want: http.StatusForbidden},
	} {
		request := c.site.request(t.Context(), "catalogue", struct{}{})
		request.Host = c.host
		request.Header.Set("Origin", c.origin)
		request.SetBasicAuth("anyone", c.password)
		if status, body := c.site.do(request); status != c.want || strings.Contains(body, token) {
			t.Errorf("Host %q, Origin %q, password %q: status %d, want %d", c.host, c.origin, c.password, status, c.want)
		}
	}
	t.Setenv("LOADLINE_UI_TOKEN", "")
	var stderr bytes.Buffer
	if code := cli.Main(t.Context(), []string{"loadline", "ui", "--listen", ":0"}, &stderr, &stderr); code != 2 || !strings.Contains(stderr.String(), "needs a token") {
		t.Errorf("listening everywhere without a token: exit code %d, %s", code, &stderr)
	}
}

func TestAKeyInTheStartingFlagsReachesNoReply(t *testing.T) {
	s := start(t, "--server-command", "vllm serve qwen3-8b -tp 2 --api-key sesame", "--set", "server.api_key=sesame")
	first := s.post("catalogue", struct{}{}).Get("0.value.start")
	described := s.post("describe", json.RawMessage(first.Raw))
	if strings.Contains(first.Raw+described.Raw, "sesame") || !strings.Contains(described.Get("0.value.command").String(), "--tp 2") {
		t.Errorf("the page starts with %s, described as %s", first, described)
	}
}

// begin starts an endless simulation, and returns its job's name once its first figures have come.
func (s site) begin(ctx context.Context, rate int) (job string) {
	response, err := http.DefaultClient.Do(s.request(ctx, "explore", setup("cluster.step_time=5ms", "requests=1e12", fmt.Sprint("rate=", rate))))
	must(s, err)
	s.Cleanup(func() { response.Body.Close() })
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if name := gjson.Get(lines.Text(), "job"); name.Exists() {
			job = name.String()
		}
		if gjson.Get(lines.Text(), "run.quick").Bool() {
			return job
		}
	}
	s.Fatal("there was no quick answer")
	return ""
}

// The server runs four jobs at once, so a fifth would never start if dropped ones went on working.
func TestADroppedRequestEndsItsWork(t *testing.T) {
	s := start(t)
	limit, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for rate := 1; rate <= 6; rate++ {
		ctx, drop := context.WithCancel(limit)
		job := s.begin(ctx, rate)
		if rate == 6 && !s.post("stop", job).Get("0.value").Bool() {
			t.Error("a job at work could not be stopped")
		}
		drop()
	}
}
