package aiperf

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/hubcache"
)

const (
	shareGPTRepo = "anon8231489123/ShareGPT_Vicuna_unfiltered"
	shareGPTFile = "ShareGPT_V3_unfiltered_cleaned_split.json"
)

// findPublic returns the local copy of a public data set and its kind. Nothing is downloaded.
func (t *translator) findPublic() (path, kind string) {
	flag := t.flag("--public-dataset")
	name, repo := strings.ToLower(compat.Read(flag, "weka_hf")), compat.Read(t.flag("--hf-weka-dataset"), "")
	t.excludes("--custom-dataset-type", "--public-dataset")
	file, kind := "*.jsonl", weka
	switch alias, isWeka := strings.CutPrefix(name, "semianalysis_"); {
	case name == shareGPT:
		repo = shareGPTRepo
		file = shareGPTFile
		kind = shareGPT
	case isWeka:
		repo = "semianalysisai/" + strings.ReplaceAll(alias, "_", "-")
	case name != "weka_hf":
		flag.Refuse("of the public data sets, only sharegpt and the WEKA traces are read; save any other as JSONL and give it as --input-file")
		return "", ""
	}
	copies := hubcache.Dataset(repo).Files(file)
	if own := filepath.Join(".cache", "aiperf", "datasets", file); compat.Exists(own) {
		copies = []string{own}
	}
	switch {
	case t.given("--input-file"):
		return compat.Read(t.flag("--input-file"), ""), kind
	case len(copies) == 0:
		flag.Failf("no data set is downloaded; fetch it with `hf download %s --repo-type dataset`, or give a copy as --input-file", cmp.Or(repo, "REPO"))
		return "", ""
	case len(copies) > 1:
		flag.Failf("there are several cached files, such as %s; choose one with --input-file", copies[0])
	}
	return copies[0], kind
}
