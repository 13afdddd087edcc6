package server

import (
	"encoding/json"
	"iter"
	"strings"

	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/live/api"
)

// A prompt gathers the parts of a conversation in order. It adds no chat template, so that
// a conversation is as long as it is in simulation.
type prompt []tokens

type tokens = iter.Seq[text.Token]

func (p *prompt) addText(s string) {
	if s != "" {
		*p = append(*p, text.Tokens(s))
	}
}

// addReply adds an assistant's earlier reply, or a tool call's arguments. JSON counts as its values alone,
// which are the tokens that it was generated as, so that the prefix cache finds it.
func (p *prompt) addReply(s string) {
	if strings.HasPrefix(s, "{") && json.Valid([]byte(s)) {
		*p = append(*p, api.ValueTokens([]byte(s)))
	} else {
		p.addText(s)
	}
}

func (p *prompt) addTools(tools []tool) {
	for _, t := range tools {
		p.addText(t.Name)
		p.addText(t.Description)
		*p = append(*p, api.DefinitionTokens(t.schema()))
	}
}

func (p prompt) tokens(yield func(text.Token) bool) {
	for _, part := range p {
		for token := range part {
			if !yield(token) {
				return
			}
		}
	}
}

// batchTokens returns the tokens of each prompt in the named JSON field.
func batchTokens(field string, batch api.Prompts) ([]tokens, *api.Error) {
	if len(batch) == 0 {
		return nil, badRequest("%s is missing or empty", field)
	}
	if len(batch) > maxChoices {
		return nil, badRequest("%s may hold from 1 to %d prompts", field, maxChoices)
	}
	prompts := make([]tokens, len(batch))
	for i, one := range batch {
		prompts[i] = promptTokens(one)
	}
	return prompts, nil
}

func promptTokens(one api.Prompt) tokens {
	if one.Tokens == nil {
		return text.Tokens(one.Text)
	}
	return func(yield func(text.Token) bool) {
		for _, id := range one.Tokens {
			if !yield(text.Token(id)) {
				return
			}
		}
	}
}
