package sweep

// appendIndented is json.Indent for text that is known to be valid, at some depth of nesting.
// It checks nothing, which makes it several times as fast. It ignores whatever follows an object or an array.
func appendIndented(out, text []byte, depth int) []byte {
	copied, outside := 0, depth
	for i := 0; i < len(text); i++ {
		c := text[i]
		if !isPunctuation[c] {
			continue
		}
		switch c {
		case '"':
			i = endOfString(text, i)
			continue
		case ':':
			out = append(append(out, text[copied:i]...), ':', ' ')
		case ',':
			out = appendNewline(append(out, text[copied:i+1]...), depth)
		case '{', '[':
			if text[i+1] == '}' || text[i+1] == ']' {
				i++
				out = append(out, text[copied:i+1]...)
				break
			}
			depth++
			out = appendNewline(append(out, text[copied:i+1]...), depth)
		case '}', ']':
			depth--
			out = append(appendNewline(append(out, text[copied:i]...), depth), c)
		}
		if depth == outside {
			return out
		}
		copied = i + 1
	}
	return append(out, text[copied:]...)
}

var isPunctuation = [256]bool{'"': true, ':': true, ',': true, '{': true, '[': true, '}': true, ']': true}

// endOfString returns the index of the quote that closes the one at start.
func endOfString(text []byte, start int) int {
	i := start + 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

func appendNewline(out []byte, depth int) []byte {
	const deep = "\n                                "
	out = append(out, deep[:min(len(deep), 1+2*depth)]...)
	for range depth - len(deep)/2 {
		out = append(out, ' ', ' ')
	}
	return out
}
