package html_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/cli"
	"github.com/loadline/loadline/internal/testkit/browser"
)

// hostile has names that would be markup or a formula if they were not kept as text.
const hostile = `
model: llama-3.1-8b
clients:
  "<script>": {input: 100..400, output: 5..40, prefix: 2000, turns: 1..3, think: 1s, class: "\"><img src=x>"}
  "=1+1": {input: 3000, output: 5..40, class: "</title></svg>"}
stages:
  - {name: zenith, rate: 10/s, duration: 10s}
  - {name: "<b>after", rate: 5/s, duration: 10s}
slo: [ttft.p90 < 2s]
cluster: {gpu: h100, replicas: 2, tiers: {cpu: {size: 8GB, bandwidth: 50GB/s}}}
`

const small = "--model llama-3.1-8b --input 200 --output 20 --requests 200 "

// inNewFolder makes an empty working directory, with hostile.yaml in it.
func inNewFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "1")
	must(t, os.WriteFile("hostile.yaml", []byte(hostile), 0o666))
}

// loadline runs a command line, and returns its standard output.
func loadline(t *testing.T, wantCode int, line string) []byte {
	t.Helper()
	var output, remarks bytes.Buffer
	if code := cli.Main(t.Context(), strings.Fields("loadline "+line), &output, &remarks); code != wantCode {
		t.Fatalf("loadline %s: exit code %d, want %d\n%s%s", line, code, wantCode, &output, &remarks)
	}
	return output.Bytes()
}

func fileURL(t *testing.T, name string) string {
	path, err := filepath.Abs(name)
	must(t, err)
	return "file://" + path
}

var pages = []struct {
	name, line string
	code       int
	headline   string
	charts     []string
}{
	{"run", "run hostile.yaml --out a", 0, "The objective is met", []string{
		"First token (TTFT)", "Token gap (ITL)", "Whole session", "Traffic", "Requests in the system", "KV cache in use", "Requests to each replica",
		"Where prompt tokens came from", "Session timeline", "The slowest to a first token",
	}},
	{"missed", "run hostile.yaml --replicas 1 --slo ttft.p90<1ms --out b", 3, "ttft.p90<1ms is missed with", []string{"Traffic"}},
	{"report", "report a --slo e2e.p50<1ms,tpot.p50<1ms", 3, "2 of 2 objectives are missed", []string{"First token (TTFT)", "Traffic", "Session timeline"}},
	{"failed", "run " + small + "--rate 5 --timeout 1ms", 0, "No request succeeded", []string{"Traffic", "Session timeline"}},
	{"bench", "bench --mock --concurrency 4 --requests 8 --input 20 --output 4 --set server.max_lag=1m", 0, "8 requests served", []string{"First token (TTFT)", "Session timeline"}},
	{"repeat", "bench --mock --repeat 2 --concurrency 4 --requests 8 --input 20 --output 4 --set server.max_lag=1m", 0, "2 runs", nil},
	{"capacity", "capacity " + small + "--slo ttft.p90<100ms --seeds 1 --precision 0.2", 0, "carries", []string{"ttft.p90<100ms", "TPOT p99", "Output"}},
	{"plan", "plan " + small + "--rate 20 --gpu h100,a100 --tp 1 --seeds 2 --slo ttft.p90<300ms", 0, "Cheapest for", []string{"What it costs to meet the objectives", "ttft.p90<300ms"}},
	{"full", "plan --search full --model qwen3-30b-a3b --gpu h100 --rate 30 --input 2000 --output 50 --duration 20s --seeds 1 --max-gpus 8 --slo tpot.p90<15ms", 0, "Cheapest for", nil},
	{"day", "plan --step-time 20ms --max-num-seqs 8 --output 50 --rate 8 --duration 10m --seeds 1 --slo ttft.p99<2s --set diurnal.period=10m --set cluster.scaling.startup=5s", 0, "GPU-hours", []string{"GPUs by model"}},
	{"frontier", "frontier --model llama-3.1-8b --input 100 --output 20 --gpu h100,a100 --max-gpus 2 --max-num-seqs 32", 0, "for each GPU", []string{"Throughput against speed", "Cost against speed"}},
	{"sweep", "sweep " + small + "--vary rate=10,40,80 --vary replicas=1,2 --seeds 2", 0, "Best TTFT p99", []string{"TTFT p99 ms against rate", "TTFT p99 ms against $/M tok"}},
	{"choices", "sweep hostile.yaml --vary router=round-robin,weighted --seeds 2", 0, "Best ttft.p90", []string{"ttft.p90 ms", "cached"}},
	{"compare", "compare a b", 0, "b is ", []string{"b against a", "First token (TTFT)", "Mean TTFT"}},
	{"gate", "compare a a --gate ttft.mean=5%", 0, "Not worse", []string{"a against a"}},
	{"prefill", "micro prefill --model llama-3.1-8b --input 64,512", 0, "time to first token", []string{"Time to first token", "Prefill speed"}},
	{"decode", "micro decode --model llama-3.1-8b --input 64 --batch 1,8", 0, "gap between tokens", []string{"Gap between tokens", "Decode speed"}},
	{"stress", "micro stress --model llama-3.1-8b --concurrency 1,8 --duration 12s", 0, "throughput against load", []string{"Throughput against interactivity"}},
	{"explain", "explain " + small + "--rate 40 --max-num-seqs 2", 0, "The cause is the batch cap", []string{"Where their time went", "ttft.p99 under each remedy", "Cost against ttft.p99"}},
}

func TestPagesInChromium(t *testing.T) {
	b := browser.Start(t)
	inNewFolder(t)
	for _, page := range pages {
		t.Run(page.name, func(t *testing.T) {
			loadline(t, page.code, page.line+" --html "+page.name+".html")
			url := fileURL(t, page.name+".html")
			b.Open(t, url)
			if headline := b.Each(t, "h1", "e.innerText"); len(headline) != 1 || !strings.Contains(headline[0], page.headline) {
				t.Errorf("the headline is %q, want %q in it", headline, page.headline)
			}
			if trusted := len(b.Each(t, "aside.muted", "e.innerText")) == 1; trusted == slices.Contains([]string{"bench", "repeat", "gate"}, page.name) {
				t.Errorf("says how far to trust a simulation: %t", trusted)
			}
			checkCharts(t, b, page.charts)
			if foreign := b.Each(t, "script, img, iframe, object, link:not([href='data:,'])", "e.outerHTML"); foreign != nil {
				t.Errorf("the page has %q", foreign)
			}
			if b.Problems != nil || !slices.Equal(b.Requests, []string{url}) {
				t.Errorf("console: %q\nrequests: %q", b.Problems, b.Requests)
			}
		})
	}

	t.Run("names stay text, and stages keep their order", func(t *testing.T) {
		b.Open(t, fileURL(t, "run.html"))
		want := []string{"<script>", "=1+1", `"><img src=x>`, "</title></svg>", "zenith", "<b>after"}
		for _, selector := range []string{"td:first-child", ".legend li"} {
			names := slices.DeleteFunc(b.Each(t, selector, "e.innerText"), func(text string) bool { return !slices.Contains(want, text) })
			if len(names) < len(want) || !slices.Equal(names[:2], want[:2]) || !slices.Equal(names[len(names)-2:], want[4:]) {
				t.Errorf("%s: got %q, want %q", selector, names, want)
			}
		}
		if tips := strings.Join(b.Each(t, "svg title, svg text", "e.textContent"), "\n"); !strings.Contains(tips, "</title></svg>: ") || !strings.Contains(tips, "<script> #0") {
			t.Error("the charts have lost the names")
		}
	})

	t.Run("a warning is shown", func(t *testing.T) {
		b.Open(t, fileURL(t, "failed.html"))
		if warnings := strings.Join(b.Each(t, "aside.warn p", "e.innerText"), "\n"); !strings.Contains(warnings, "200 of 200 requests did not succeed") {
			t.Errorf("the warnings are %q", warnings)
		}
	})

	t.Run("light and dark", func(t *testing.T) {
		const isLight = `[getComputedStyle(e).backgroundColor, getComputedStyle(e).color].map(c => c.match(/\d+/)[0] > 128).join()`
		for scheme, want := range map[string]string{"light": "true,false", "dark": "false,true"} {
			b.Prefer(t, scheme)
			if got := b.Each(t, "body", isLight)[0]; got != want {
				t.Errorf("%s: the page and its text are light: %s, want %s", scheme, got, want)
			}
		}
	})

	t.Run("the checks see a page that misbehaves", func(t *testing.T) {
		must(t, os.WriteFile("bad.html", []byte(`<img src="absent.png"><script>missing()</script>`), 0o666))
		b.Open(t, fileURL(t, "bad.html"))
		b.Evaluate(t, "0")
		if len(b.Requests) != 2 || !strings.Contains(strings.Join(b.Problems, ""), "missing is not defined") {
			t.Errorf("console: %q\nrequests: %q", b.Problems, b.Requests)
		}
	})
}

// checkCharts sees that the wanted charts are there, and that every chart has painted marks and keeps within its card.
func checkCharts(t *testing.T, b *browser.Browser, wanted []string) {
	t.Helper()
	const (
		titles  = "figcaption b"
		painted = `[...e.querySelectorAll(".mark")].some(m => m.getBBox().x > 0 && getComputedStyle(m).fill + getComputedStyle(m).stroke != "nonenone")`
		inside  = `[...e.querySelectorAll("path, text")].every(s => { const a = s.getBoundingClientRect(), c = e.getBoundingClientRect();` +
			` return a.left >= c.left && a.right <= c.right && a.top >= c.top && a.bottom <= c.bottom })`
	)
	names := b.Each(t, titles, "e.innerText")
	for _, title := range wanted {
		if !slices.Contains(names, title) {
			t.Errorf("no chart %q among %q", title, names)
		}
	}
	for check, expression := range map[string]string{"is blank": painted, "spills out of its card": inside} {
		for i, passed := range b.Each(t, "figure", expression) {
			if passed != "true" {
				t.Errorf("the chart %q %s", names[i], check)
			}
		}
	}
}

func TestAPageStaysUnder5MB(t *testing.T) {
	inNewFolder(t)
	// A page grows with clients, replicas and turns, up to a limit for each.
	pastEveryLimit := "requests: 20000\ncluster: {replicas: 1100, step_time: 1ms}\nclients:\n"
	for name := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
		pastEveryLimit += "  " + name + ": {concurrency: 4, turns: 120, input: 1, output: 2, class: class-" + name + ", tenant: tenant-" + name + "}\n"
	}
	for _, c := range []struct{ scenario, requests string }{
		{"{requests: 1000000, rate: 5000/s, input: 1..16, output: 2, cluster: {replicas: 2, step_time: 5ms}}", "1,000,000"},
		{pastEveryLimit, "20,000"},
	} {
		must(t, os.WriteFile("large.yaml", []byte(c.scenario), 0o666))
		loadline(t, 0, "run large.yaml --html "+c.requests)
		page, err := os.ReadFile(c.requests)
		must(t, err)
		t.Logf("%s requests: %d bytes", c.requests, len(page))
		if len(page) > 5e6 || !bytes.Contains(page, []byte("of "+c.requests+" requests")) {
			t.Errorf("the page has %d bytes, or not %s requests", len(page), c.requests)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
