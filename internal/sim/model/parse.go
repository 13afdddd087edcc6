package model

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
)

// NearestFamily, as a Source's Family, chooses the family that understands most of a config.
const NearestFamily = "nearest"

// The codes of a Shape's notices.
const (
	UnknownTypeCode    = "model-type-unknown"
	UnreadKeysCode     = "model-keys-unread"
	NoQuantizationCode = "model-quantization-missing"
)

// quantizedName matches the path or id of a checkpoint whose own name, or whose folder's, says that it is quantized.
var quantizedName = regexp.MustCompile(`(?i)-(fp8|nvfp4|mxfp4|fp4|awq|gptq|int[48])[^/\\]*([/\\]config\.json)?$`)

// modelFiles is the text of the files that describe a checkpoint.
type modelFiles struct {
	source       string // names the config in messages
	config       []byte
	quantization []byte // hf_quant_config.json, or nil
}

// parse reads a checkpoint's files. A model_type that is not known is read as fallback, or refused if that is empty.
func (f modelFiles) parse(fallback string) (Shape, error) {
	c, err := decodeConfig(f.source, f.config)
	if err != nil {
		return Shape{}, err
	}
	family, unknownType, err := chooseFamily(c, fallback)
	if err != nil {
		return Shape{}, err
	}
	s := readShape(c, family)
	if c.err != nil {
		return Shape{}, c.err
	}
	q, err := f.readQuantization(c)
	if err != nil {
		return Shape{}, err
	}
	s = s.finish(q)
	if s.Cache(1).PerToken == 0 {
		return Shape{}, badinput.At(f.source, 0, "", "a model without attention layers is not understood")
	}
	s.Name, s.UnknownType = f.source, unknownType
	if unknownType != "" {
		s.Notices.Warnf(notice.About(UnknownTypeCode, f.source),
			"%s has the unknown model_type %q, and is read as a %s model. Its size and speed are wrong if its layers differ from that family's.",
			f.source, unknownType, family)
	}
	if match := quantizedName.FindStringSubmatch(f.source); match != nil && q == nil {
		s.Notices.Warnf(notice.About(NoQuantizationCode, f.source),
			"%s has %s in its name, but no quantization_config or %s, so it is read as BF16. Copy that file too, or set weight_dtype.", f.source, match[1], quantFile)
	}
	if keys := c.unreadSizes(); len(keys) > 0 {
		s.Notices.Warnf(notice.About(UnreadKeysCode, f.source),
			"%s sets %s, which loadline does not read for a %s model. If that changes the model's size or work, the figures are wrong.",
			f.source, strings.Join(keys, ", "), family)
	}
	return s, nil
}

func chooseFamily(c *config, fallback string) (family, unknownType string, err error) {
	modelType := get[string](c, "model_type")
	if _, known := families[modelType]; known {
		return modelType, "", nil
	}
	if _, known := families[fallback]; known {
		return fallback, cmp.Or(modelType, "none"), nil
	}
	nearest, found := nearestFamily(c, modelType)
	switch {
	case fallback == NearestFamily && found:
		return nearest, cmp.Or(modelType, "none"), nil
	case modelType == "":
		return "", "", badinput.At(c.source, 0, "", "has no model_type, so it is not a Hugging Face config.json")
	case found:
		return "", "", badinput.At(c.source, 0, "", "the architecture %s is not understood, and a guess could give wrong figures; "+
			"to go on as the nearest known family, add --model-family %s", c.describeType(), nearest)
	}
	trial := c.trial()
	readShape(trial, "llama")
	return "", "", badinput.At(c.source, 0, "", "the architecture %s is not understood, and no known family can read it (as llama: %s)",
		c.describeType(), strings.TrimPrefix(trial.err.Error(), c.source+": "))
}

// nearestFamily reads the config as each family, and takes the one that leaves the fewest sizes unread.
// Among equals it takes the one whose name begins most like modelType, or else llama.
func nearestFamily(c *config, modelType string) (nearest string, found bool) {
	const minSharedLetters = 3
	var fewestUnread, mostShared int
	for _, name := range append([]string{"llama"}, Families()...) {
		trial := c.trial()
		readShape(trial, name)
		if trial.err != nil {
			continue
		}
		unread, shared := len(trial.unreadSizes()), sharedPrefix(name, modelType)
		if shared < minSharedLetters {
			shared = 0
		}
		if !found || unread < fewestUnread || unread == fewestUnread && shared > mostShared {
			nearest, found = name, true
			fewestUnread, mostShared = unread, shared
		}
	}
	return nearest, found
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
