package server

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/live/api"
)

// OpenAI's Embeddings API.
var embeddingsProtocol = protocol{paths: []string{api.EmbeddingsPath}, parse: parseEmbeddings}

const (
	defaultDimensions = 768
	maxDimensions     = 8192
)

func parseEmbeddings(body []byte) (*inference, *api.Error) {
	var request struct {
		common
		Input          api.Prompts `json:"input"`
		Dimensions     int         `json:"dimensions"`
		EncodingFormat string      `json:"encoding_format"`
	}
	if refusal := decode(body, &request); refusal != nil {
		return nil, refusal
	}
	dimensions, encoding := cmp.Or(request.Dimensions, defaultDimensions), cmp.Or(request.EncodingFormat, "float")
	if dimensions < 1 || dimensions > maxDimensions {
		return nil, badRequest("dimensions must be from 1 to %d", maxDimensions)
	}
	if encoding != "float" && encoding != "base64" {
		return nil, badRequest("encoding_format must be float or base64")
	}
	prompts, refusal := batchTokens("input", request.Input)
	return &inference{common: request.common, prompts: prompts, copies: 1, pooling: true, answer: func(r *response) answer {
		return unstreamed(func() { writeEmbeddings(r, dimensions, encoding == "base64") })
	}}, refusal
}

// writeEmbeddings writes one vector at a time, since a large batch is hundreds of megabytes.
func writeEmbeddings(r *response, dimensions int, inBase64 bool) {
	r.w.Header().Set("Content-Type", "application/json")
	separator := fmt.Sprintf(`{"object":"list","model":%s,"data":[`, encode(r.model))
	for _, c := range r.choices {
		vector := unitVector(rng.Key(c.Reply.ID), dimensions)
		embedding := api.Embedding{Object: "embedding", Index: c.index, Vector: vector}
		if inBase64 {
			embedding.Vector, _ = binary.Append(nil, binary.LittleEndian, vector) // floats always encode
		}
		if _, err := fmt.Fprintf(r.w, "%s%s", separator, encode(embedding)); err != nil {
			return
		}
		separator = ","
	}
	_, _ = fmt.Fprintf(r.w, "],\"usage\":%s}\n", encode(r.inputUsage())) // fails only if the client has gone
}

func unitVector(key rng.Key, dimensions int) []float32 {
	random, vector, squares := rng.New(key), make([]float32, dimensions), 0.0
	for i := range vector {
		x := random.NormFloat64()
		vector[i] = float32(x)
		squares += x * x
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}
