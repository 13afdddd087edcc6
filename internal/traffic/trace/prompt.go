package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/textfile"
)

const (
	usualBlockTokens   = 512
	bailianBlockTokens = 16
	// Smaller blocks are joined up to this size, below which a server's cache cannot tell prompts apart.
	smallestSegment = 16
)

// readPrompt builds the prompt from whichever way the row gives it.
func (r *rowReader) readPrompt() {
	q, cells := &r.request, &r.cells
	stated := r.readInputCount()
	q.form = likelyWhole
	if r.isMooncake() {
		q.form = likelyAdded
	}
	switch {
	case cells.has(payloadField) && isRequestBody(cells[payloadField].json()):
		r.readPayload(stated)
	case cells.has(messagesField) && !r.omitsMessages():
		r.readMessages(cells[messagesField].json(), cells[systemField].value(), cells[toolsField].value(), stated)
	case cells.has(textField) || cells.has(imagesField) || cells.has(audiosField) || cells.has(videosField):
		r.readText(stated)
	case cells.has(inputIDsField):
		ids := r.readIDs(inputIDsField)
		q.prompt = appendBlocks(q.prompt, r.textKey, ids, 1, len(ids))
		q.form = complete
	case cells.has(hashesField) && len(r.readIDs(hashesField)) > 0:
		r.readBlocks(stated)
	case cells.has(inputField):
		r.readLength(stated)
	case !cells.has(newInputField):
		r.failWithoutPrompt()
	}
	if cells.has(newInputField) {
		q.newTokens = r.tokens(newInputField)
		q.form = added
		if len(q.prompt) == 0 || q.newTokens == 0 {
			q.prompt = append(q.prompt[:0], fresh(q.newTokens))
		}
	}
	r.err = cmp.Or(r.err, r.literal.err)
}

func (r *rowReader) readText(stated int) {
	q, text := &r.request, &r.cells[textField]
	if text.rank > 1 || text.text == "" { // only Mooncake's text_input may follow a history
		q.form = complete
	}
	if _, err := strconv.Atoi(text.text); err == nil && stated == 0 && (!text.isText || r.isTable && r.rows == 0 && r.naming.stated[textField] == "") {
		r.fail(textField, "holds a number where a prompt's text is expected; if it is the length, set trace.columns.input=%s", text.name)
	}
	r.readLiteral(r.parts(), stated)
}

// readLiteral builds the prompt from its text, and reports whether that is the whole prompt.
func (r *rowReader) readLiteral(parts []message, stated int) (whole bool) {
	q, bytes := &r.request, 0
	for _, m := range parts {
		bytes += len(m.text)
	}
	if stated > 0 && isRedacted(parts) {
		r.redacted.add(r.line)
		q.form = likelyWhole
		r.readLength(stated)
		return false
	}
	if stated <= bytes/2+64 || slices.ContainsFunc(parts, func(m message) bool { return len(m.media) > 0 }) {
		q.prompt = r.literal.prompt(q.prompt, parts, stated)
		return true
	}
	// The text is an excerpt. Stretching it would make rows that begin alike share their whole length.
	r.excerpts.add(r.line)
	estimated := r.literal.estimated
	q.prompt = r.literal.prompt(q.prompt, parts, 0)
	r.literal.estimated = estimated // the total is still the one stated
	if missing := stated - call.Tokens(q.prompt); missing > 0 {
		q.prompt = append(q.prompt, fresh(missing))
	}
	return false
}

func (r *rowReader) failWithoutPrompt() {
	for _, f := range [...]field{inputField, textField} {
		if r.cells[f].name != "" {
			r.fail(f, "is empty")
		}
	}
	if r.err == nil {
		r.err = r.errorAt(r.line, "", "this row gives no prompt; add input_tokens or text, or set trace.columns.input to the key that holds its length")
	}
}

// readLength reads a prompt of which only the length, and perhaps a shared beginning, is known.
func (r *rowReader) readLength(tokens int) {
	q, cells := &r.request, &r.cells
	shared := 0
	if cells.has(prefixField) || cells.has(sharedWithField) {
		shared = r.tokens(prefixTokensField)
		if shared > tokens {
			r.fail(prefixTokensField, "%d is more than the whole prompt, of %d tokens", shared, tokens)
			return
		}
	}
	if cells.has(prefixField) && cells[prefixTokensField].name == "" {
		r.unsized.add(r.line)
	}
	if cells[sharedWithField].name != "" {
		r.readSharing(tokens, shared)
		return
	}
	if shared > 0 {
		q.prompt = append(q.prompt, call.Segment{ID: uint64(r.textKey.Name(cells[prefixField].text)), Len: int32(shared), Role: call.System})
	}
	if tokens > shared {
		q.prompt = append(q.prompt, fresh(tokens-shared))
	}
}

// readSharing reads a prompt that begins as an earlier request's did.
func (r *rowReader) readSharing(tokens, shared int) {
	q := &r.request
	name := func(f field) string { return strings.TrimSuffix(r.cells[f].text, ".0") }
	if shared > 0 {
		earlier, known := r.prompts[name(sharedWithField)]
		if !known || call.Tokens(earlier) < shared {
			r.fail(sharedWithField, "no row above is request %s with at least %d input tokens", name(sharedWithField), shared)
			return
		}
		q.prompt = appendPrefix(q.prompt, earlier, shared)
	}
	if tokens > shared {
		q.prompt = append(q.prompt, call.Segment{ID: uint64(r.textKey.Name("request").Index(uint64(r.line))), Len: int32(tokens - shared)})
	}
	if r.prompts == nil {
		r.prompts = map[string][]call.Segment{}
	}
	r.prompts[strings.Clone(name(requestField))] = slices.Clone(q.prompt)
}

// readIDs reads a list of ids into r.ids.
func (r *rowReader) readIDs(f field) []uint64 {
	var ok bool
	r.ids, ok = appendIDs(r.ids[:0], r.cells[f].text)
	if !ok {
		r.fail(f, "%s is not a list of ids such as [1, 2, 3]%s", textfile.Quote(r.cells[f].text), idLimitHint(r.cells[f].text))
	}
	return r.ids
}

func idLimitHint(list string) string {
	if len(list) < 2*maxIDs {
		return ""
	}
	return fmt.Sprintf(", or has more than the limit of %d", maxIDs)
}

// appendIDs reads numbers or names, with or without brackets and commas. It is
// written out because these lists are most of a Mooncake file.
func appendIDs(ids []uint64, list string) (_ []uint64, ok bool) {
	list = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(list), "["), "]")
	for i := 0; i < len(list); i++ {
		if idSeparator[list[i]] {
			continue
		}
		start, id := i, uint64(0)
		for ; i < len(list) && list[i]-'0' < 10; i++ {
			id = id*10 + uint64(list[i]-'0')
		}
		digitsEnd := i
		for i < len(list) && !idSeparator[list[i]] {
			i++
		}
		if rest := list[digitsEnd:i]; rest != "" && rest != ".0" {
			name := list[start:i]
			if name == "null" || strings.ContainsAny(name, "[]{}") {
				return ids[:0], false
			}
			id = uint64(rng.Key(0).Name(name))
		}
		if len(ids) == maxIDs {
			return ids[:0], false
		}
		ids = append(ids, id)
	}
	return ids, true
}

var idSeparator = [256]bool{',': true, ' ': true, '"': true, '\'': true, ';': true, '\n': true, '\t': true}

// readBlocks reads a prompt whose blocks r.ids names.
func (r *rowReader) readBlocks(tokens int) {
	size := cmp.Or(r.options.BlockTokens, r.tokens(blockTokensField), usualBlockTokens)
	if r.options.BlockTokens == 0 && r.isBailian() && !r.cells.has(blockTokensField) {
		size = bailianBlockTokens
	}
	if !r.cells.has(inputField) {
		if r.cells[inputField].name != "" {
			r.fail(inputField, "is empty")
		}
		tokens = len(r.ids) * size
		r.check(hashesField, checkTokens(tokens))
	}
	needed := (tokens + size - 1) / size
	switch {
	case r.err != nil || tokens == 0:
		return
	case len(r.ids) > needed && r.options.BlockTokens != 0:
		r.surplus.add(r.line)
	case len(r.ids) > needed || len(r.ids) < tokens/size: // some traces name only whole blocks
		r.fail(hashesField, "%d ids of %d tokens each do not make the prompt's %d; set trace.block_tokens to the size of a block%s",
			len(r.ids), size, tokens, likelyBlockSize(len(r.ids), tokens))
		return
	}
	q := &r.request
	q.prompt = appendBlocks(q.prompt, r.textKey, r.ids, size, tokens)
	r.hasBlocks = true
	r.commonID = cmp.Or(r.commonID, q.prompt[0].ID)
}

func likelyBlockSize(ids, tokens int) string {
	for size := 1; size <= 1<<16; size *= 2 {
		if (tokens+size-1)/size == ids {
			return ", perhaps " + strconv.Itoa(size)
		}
	}
	return ""
}

// appendBlocks makes a prompt of so many tokens from blocks of one size. A block
// cut short is a prefix of the full one.
func appendBlocks(prompt []call.Segment, text rng.Key, ids []uint64, size, tokens int) []call.Segment {
	perSegment := max(1, smallestSegment/size)
	for i := 0; i < len(ids) && tokens > 0; {
		key, length := text, 0
		for end := min(i+perSegment, len(ids)); i < end; i++ {
			key, length = key.Index(ids[i]), min(length+size, tokens)
		}
		prompt, tokens = append(prompt, call.Segment{}), tokens-length
		last := &prompt[len(prompt)-1]
		last.ID = uint64(key)
		last.Len = int32(length)
	}
	if tokens > 0 {
		prompt = append(prompt, fresh(tokens))
	}
	return prompt
}

func (r *rowReader) role() call.Role {
	role, _ := roleOf(r.cells[roleField].text, r.options)
	return role
}

// parts reads a row's text and media, as in AIPerf's single_turn, as one message.
func (r *rowReader) parts() []message {
	m := message{role: r.role(), text: strings.Join(r.contents(textField), "\n")}
	for i, kind := range [...]call.MediaKind{call.Image, call.Audio, call.Video} {
		for _, source := range r.contents(imagesField + field(i)) {
			m.media = append(m.media, mediaAt(kind, source, filepath.Dir(r.file)))
		}
	}
	return []message{m}
}

// contents reads a string, a list of strings, or a list of {name, contents}.
func (r *rowReader) contents(f field) (all []string) {
	c := &r.cells[f]
	if c.text == "" {
		return nil
	}
	if c.isText || !c.json().IsArray() {
		return []string{c.text}
	}
	for _, item := range items(c.json()) {
		if item.IsObject() {
			item = item.Get("contents")
		}
		for _, content := range items(item) {
			if len(all) == maxMessageParts {
				r.fail(f, "has more than the limit of %d parts", maxMessageParts)
				return nil
			}
			all = append(all, content.String())
		}
	}
	return all
}

// readMessages reads a whole chat request. What segments cannot express, such as
// tool calls, reaches a real server as fields of the JSON body.
func (r *rowReader) readMessages(list, instructions, tools gjson.Result, stated int) {
	q := &r.request
	messages, plain, err := parseMessages(list, r.options)
	if err != nil || len(messages) == 0 {
		r.fail(messagesField, "%v", cmp.Or(err, errNoMessages))
		return
	}
	tools = unquoted(tools)
	if length(tools) == 0 {
		tools = gjson.Result{}
	}
	q.form = complete
	if !r.readLiteral(slices.Concat(r.systemMessage(instructions, tools), messages), stated) {
		return
	}
	if tools.Exists() {
		q.extra = []byte(`{"tools":` + tools.Raw + `}`)
	}
	if !plain || tools.Exists() {
		q.extra = joinObjects(q.extra, `{"messages":`+withInstructions(instructions, list)+`}`)
	}
}

// withInstructions puts a system prompt that a row holds apart at the head of its messages.
func withInstructions(instructions, list gjson.Result) string {
	if instructions.String() == "" {
		return list.Raw
	}
	content, _ := json.Marshal(instructions.Value()) // It was parsed from JSON.
	return `[{"role":"system","content":` + string(content) + `},` + strings.TrimSpace(list.Raw)[1:]
}

func isRequestBody(value gjson.Result) bool {
	return value.IsObject() && firstOf(value, "messages", "prompt", "input").Exists()
}

// readPayload reads a request body that is to be sent as it is.
func (r *rowReader) readPayload(stated int) {
	q, payload := &r.request, r.cells[payloadField].json()
	if list := firstOf(payload, "messages", "input"); list.Get("0.role").Exists() || payload.Get("messages").Exists() {
		r.readMessages(list, firstOf(payload, "system", "instructions"), payload.Get("tools"), stated)
	} else {
		r.cells[textField] = cellOf("prompt", firstOf(payload, "prompt", "input"), 0)
		q.form = complete
		r.readLiteral([]message{{text: strings.Join(r.contents(textField), "\n")}}, stated)
	}
	if len(q.prompt) > 0 && q.prompt[len(q.prompt)-1].ID != freshID { // The body is whole, so it can be sent.
		q.extra = joinObjects(nil, payload.Raw)
	}
	q.model = cmp.Or(q.model, payload.Get("model").Str)
	q.maxOutput = int(cmp.Or(payload.Get("max_completion_tokens").Int(), payload.Get("max_tokens").Int(), payload.Get("max_output_tokens").Int()))
	r.check(payloadField, checkTokens(q.maxOutput))
}

// joinObjects returns the fields of both JSON objects. Where both have one, the second's is kept.
func joinObjects(first []byte, second string) []byte {
	members, more := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	_ = json.Unmarshal(first, &members) // first may be empty
	if json.Unmarshal([]byte(second), &more) != nil {
		return first
	}
	maps.Copy(members, more)
	joined, _ := json.Marshal(members)
	return joined
}
