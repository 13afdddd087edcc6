package api

// EndOfStream is the data of a stream's last event.
const EndOfStream = "[DONE]"

// A Completion is the whole reply to a chat or completions request.
type Completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []Choice `json:"choices"`
	Usage   *Usage   `json:"usage,omitempty"`
}

// A Choice is one reply: a Message for chat, and Text for completions.
type Choice struct {
	Index        int      `json:"index"`
	Message      *Message `json:"message,omitempty"`
	Text         string   `json:"text,omitempty"`
	FinishReason string   `json:"finish_reason"`
}

// Usage is the server's own count of tokens.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	// PromptDetails is absent where the server does not say, which is not the same as 0 cached.
	PromptDetails     *PromptDetails     `json:"prompt_tokens_details,omitempty"`
	CompletionDetails *CompletionDetails `json:"completion_tokens_details,omitempty"`
}

// CompletionDetails say how many of the reply's tokens were reasoning.
type CompletionDetails struct {
	ReasoningTokens int `json:"reasoning_tokens"`
}

// PromptDetails say how much of the prompt was found in the prefix cache.
type PromptDetails struct {
	CachedTokens int `json:"cached_tokens"`
}

// An Embedding is the vector of one input.
type Embedding struct {
	Object string `json:"object"`
	Index  int    `json:"index"`
	// Vector is a []float32, or for the base64 encoding their little-endian bytes as a []byte.
	Vector any `json:"embedding"`
}

// Models is the reply of ModelsPath.
type Models struct {
	Object string  `json:"object"`
	Data   []Model `json:"data"`
}

// A Model is one that the server offers.
type Model struct {
	ID          string `json:"id"`
	Object      string `json:"object"`
	Created     int64  `json:"created"`
	OwnedBy     string `json:"owned_by"`
	MaxModelLen int    `json:"max_model_len,omitempty"`
	Parent      string `json:"parent,omitempty"` // the base model of an adapter
}

// Tokenized is the reply of TokenizePath. llama.cpp gives only Tokens.
type Tokenized struct {
	Count       int      `json:"count"`
	MaxModelLen int      `json:"max_model_len"`
	Tokens      []uint32 `json:"tokens"`
}

// A Failure is the body of a refusal, or an event that ends a stream early.
type Failure struct {
	Error Error `json:"error"`
}

// An Error is written as vLLM writes it, with the HTTP status as its code.
// Other servers put a string or null there, so a client must read it loosely.
type Error struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    int    `json:"code"`
}
