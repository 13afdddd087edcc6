package server

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/live/api"
)

// The rerank API of Cohere and Jina, which vLLM, SGLang and llama.cpp follow. A body with
// texts gets the answer of Hugging Face's TEI, and one with passages that of NVIDIA's NIM.
var rerankProtocol = protocol{paths: []string{api.RerankPath, "/v2/rerank", "/rerank", "/v1/ranking"}, parse: parseRerank}

// A passage is a string, or an object that has one as its text.
type passage string

func (p *passage) UnmarshalJSON(data []byte) error {
	value := gjson.ParseBytes(data)
	if value.IsObject() {
		value = value.Get("text")
	}
	if value.Type != gjson.String {
		return errors.New("a query or document must be a string, or an object with a text")
	}
	*p = passage(value.Str)
	return nil
}

// A ranking gives a document's score under the one name that its API uses.
type ranking struct {
	Index          int     `json:"index"`
	RelevanceScore float64 `json:"relevance_score,omitempty"`
	Score          float64 `json:"score,omitempty"`
	Logit          float64 `json:"logit,omitempty"`
}

type rankings struct {
	ID       string    `json:"id"`
	Model    string    `json:"model"`
	Results  []ranking `json:"results,omitempty"`
	Rankings []ranking `json:"rankings,omitempty"`
	Usage    api.Usage `json:"usage"`
}

// parseRerank makes a prompt of the query and each document, as a cross-encoder does.
func parseRerank(body []byte) (*inference, *api.Error) {
	var request struct {
		common
		Query     passage   `json:"query"`
		Documents []passage `json:"documents"`
		Texts     []passage `json:"texts"`
		Passages  []passage `json:"passages"`
		TopN      int       `json:"top_n"`
	}
	if refusal := decode(body, &request); refusal != nil {
		return nil, refusal
	}
	documents := slices.Concat(request.Documents, request.Texts, request.Passages)
	if request.Query == "" || len(documents) == 0 || len(documents) > maxChoices {
		return nil, badRequest("give a query and from 1 to %d documents", maxChoices)
	}
	in := &inference{common: request.common, copies: 1, pooling: true}
	for _, d := range documents {
		in.prompts = append(in.prompts, prompt{text.Tokens(string(request.Query)), text.Tokens(string(d))}.tokens)
	}
	top := min(cmp.Or(max(0, request.TopN), maxChoices), len(documents))
	isTEI, isNIM := request.Texts != nil, request.Passages != nil
	in.answer = func(r *response) answer {
		if isTEI {
			return document(r, func() []ranking { return rank(r, top, func(k *ranking) *float64 { return &k.Score }) })
		}
		return document(r, func() rankings {
			all := rankings{ID: r.id("rerank-"), Model: r.model, Usage: r.inputUsage()}
			if isNIM {
				all.Rankings = rank(r, top, func(k *ranking) *float64 { return &k.Logit })
			} else {
				all.Results = rank(r, top, func(k *ranking) *float64 { return &k.RelevanceScore })
			}
			return all
		})
	}
	return in, nil
}

// rank returns the top documents, best first. A score lies in (0, 1] and depends only on the query and the document.
func rank(r *response, top int, score func(*ranking) *float64) []ranking {
	all := make([]ranking, len(r.choices))
	for i, c := range r.choices {
		all[i].Index = i
		*score(&all[i]) = 1 - rng.New(rng.Key(c.Reply.ID)).Float64()
	}
	slices.SortStableFunc(all, func(a, b ranking) int { return cmp.Compare(*score(&b), *score(&a)) })
	return all[:top]
}
