package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/hubcache"
	"github.com/loadline/loadline/internal/files/textfile"
)

const (
	hubTimeout = 30 * time.Second
	// cacheLifetime is how long our copy of a branch or tag is used before it is fetched again.
	cacheLifetime = 24 * time.Hour
	// fetchedFile marks a folder of our cache as complete, and dates it.
	fetchedFile = "fetched"
)

var (
	revisionName = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*$`)
	commitHash   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	errNotOnHub  = errors.New("404 Not Found")
)

// fromHub returns the files of a Hugging Face model. It prefers a checkpoint that Hugging Face's tools have
// downloaded, since an engine on this machine would load that. Then come a fresh copy of ours, the hub, and an old copy.
func fromHub(id, revision string) (modelFiles, error) {
	if !revisionName.MatchString(revision) {
		return modelFiles{}, badinput.Errorf("model_revision %q is not the name of a branch, tag or commit", revision)
	}
	snapshot, ours := hubcache.Model(id).Snapshot(revision), cacheDir(id, revision)
	offline := slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE")))
	if files, ok := readFolder(id, snapshot); ok && (files.quantization != nil || hasWeights(snapshot)) {
		return files, nil
	}
	if files, ok := readFolder(id, ours); ok && isFresh(ours, revision) {
		return files, nil
	}
	problem := "HF_HUB_OFFLINE is set"
	if !offline {
		files, err := download(id, revision, ours)
		if err == nil {
			return files, nil
		}
		problem = fmt.Sprintf("its config could not be fetched: %v", err)
	}
	for _, dir := range []string{ours, snapshot} {
		if files, ok := readFolder(id, dir); ok {
			return files, nil
		}
	}
	advice := "give the path of its config.json"
	if suggestion := suggest(id); suggestion != "" {
		advice += ", or " + suggestion
	}
	if revision != "main" {
		return modelFiles{}, badinput.Errorf("revision %s of %s is not in the cache, and %s; give the path of its config.json", revision, id, problem)
	}
	return modelFiles{}, badinput.Errorf("%s is not in the catalogue or the cache, and %s; %s", id, problem, advice)
}

func readFolder(id, dir string) (modelFiles, bool) {
	path, ok := configPath(dir)
	if !ok {
		return modelFiles{}, false
	}
	files, err := readFiles(path)
	files.source = id
	return files, err == nil
}

// hasWeights tells a whole checkpoint from a snapshot that has only its config, and may lack hf_quant_config.json.
func hasWeights(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".safetensors" })
}

func isFresh(dir, revision string) bool {
	info, err := os.Stat(filepath.Join(dir, fetchedFile))
	return err == nil && (commitHash.MatchString(revision) || time.Since(info.ModTime()) < cacheLifetime)
}

// cacheDir is empty if the user has no cache folder.
func cacheDir(id, revision string) string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	if revision != "main" {
		id += "@" + url.PathEscape(revision)
	}
	return filepath.Join(dir, "loadline", "models", filepath.FromSlash(id))
}

// hubToken is HF_TOKEN, or else the token that `hf auth login` saved.
func hubToken() string {
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(hubcache.Home(), "token"))) // Most users have none.
	return cmp.Or(strings.TrimSpace(os.Getenv("HF_TOKEN")), strings.TrimSpace(string(saved)))
}

// download fetches a model's files, and keeps a copy in dir.
func download(id, revision, dir string) (modelFiles, error) {
	config, err := fetch(id, revision, configFile)
	if errors.Is(err, errNotOnHub) {
		config, err = fetch(id, revision, mistralFile)
	}
	if err != nil {
		return modelFiles{}, err
	}
	quantization, err := fetch(id, revision, quantFile)
	if err != nil && !errors.Is(err, errNotOnHub) {
		return modelFiles{}, err
	}
	files := modelFiles{id, config, quantization}
	if _, err := decodeConfig(id, config); err == nil && dir != "" {
		_ = files.save(dir) // Without a copy, the next run only fetches again.
	}
	return files, nil
}

// save writes the config of either format as config.json, since its keys tell which it is.
func (f modelFiles) save(dir string) error {
	var err error
	if f.quantization != nil {
		err = atomicfile.Replace(filepath.Join(dir, quantFile), atomicfile.Bytes(f.quantization))
	} else if isFile(filepath.Join(dir, quantFile)) {
		err = os.Remove(filepath.Join(dir, quantFile))
	}
	if err == nil {
		err = atomicfile.Replace(filepath.Join(dir, configFile), atomicfile.Bytes(f.config))
	}
	if err == nil {
		err = atomicfile.Replace(filepath.Join(dir, fetchedFile), atomicfile.Bytes(nil))
	}
	return err
}

func fetch(id, revision, file string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), hubTimeout)
	defer cancel()
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/"+id+"/resolve/"+url.PathEscape(revision)+"/"+file, nil)
	if err != nil {
		return nil, errors.New("HF_ENDPOINT is not a URL")
	}
	if token := hubToken(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // The URL may hold a password.
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		text, err := io.ReadAll(io.LimitReader(response.Body, maxConfigBytes))
		return textfile.Clean(id+"/"+file, text), err
	case http.StatusNotFound:
		return nil, errNotOnHub
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s (the id is wrong, or the model is gated and needs an HF_TOKEN or `hf auth login` with access to it)", response.Status)
	}
	return nil, errors.New(response.Status)
}
