package server

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	_ "image/gif" // for image.DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/live/api"
)

func partTokens(part *api.Part) (tokens, error) {
	switch {
	case part.Type == api.TextPart:
		return text.Tokens(part.Text), nil
	case part.Type == api.ImagePart && part.ImageURL != nil:
		return linkTokens(call.Image, part.ImageURL.URL)
	case part.Type == api.AudioURLPart && part.AudioURL != nil:
		return linkTokens(call.Audio, part.AudioURL.URL)
	case part.Type == api.VideoPart && part.VideoURL != nil:
		return linkTokens(call.Video, part.VideoURL.URL)
	case part.Type == api.AudioPart && part.InputAudio != nil:
		return fileTokens(call.Audio, part.InputAudio.Data)
	}
	return nil, fmt.Errorf("a part of type %.50q is unknown or lacks its field; the types are %s, %s, %s, %s and %s", part.Type,
		api.TextPart, api.ImagePart, api.AudioPart, api.AudioURLPart, api.VideoPart)
}

// linkTokens never fetches: media that is not in the request counts as media of unknown size.
func linkTokens(kind call.MediaKind, url string) (tokens, error) {
	if !strings.HasPrefix(url, "data:") {
		return mediaTokens(&call.Media{Kind: kind}, []byte(url)), nil
	}
	_, encoded, ok := strings.Cut(url, ";base64,")
	if !ok {
		return nil, errors.New("a data URL must be in base64")
	}
	return fileTokens(kind, encoded)
}

func fileTokens(kind call.MediaKind, encoded string) (tokens, error) {
	file, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fmt.Errorf("the %s is not valid base64", kind)
	}
	return mediaTokens(measure(kind, file), file), nil
}

// mediaTokens are equal for equal content, so that a repeated image hits the prefix cache.
func mediaTokens(size *call.Media, content []byte) tokens {
	name := rng.Key(crc32.ChecksumIEEE(content)).Index(uint64(len(content)))
	return text.OpaqueTokens(name, size.Tokens())
}

// measure reads the size of a PNG, JPEG, GIF or WAV file from its header, and leaves any other's unknown.
func measure(kind call.MediaKind, file []byte) *call.Media {
	size := &call.Media{Kind: kind}
	if kind == call.Audio {
		size.Seconds = wavSeconds(file)
	} else if config, _, err := image.DecodeConfig(bytes.NewReader(file)); err == nil {
		size.Width = min(config.Width, maxPixelsAcross)
		size.Height = min(config.Height, maxPixelsAcross)
	}
	return size
}

// A header can claim any size. This keeps the count of tokens from overflowing.
const maxPixelsAcross = 1 << 16

func wavSeconds(file []byte) float64 {
	if len(file) < 12 || string(file[:4]) != "RIFF" || string(file[8:12]) != "WAVE" {
		return 0
	}
	var bytesPerSecond uint32
	for rest := file[12:]; len(rest) >= 8; {
		name, stated := string(rest[:4]), uint64(binary.LittleEndian.Uint32(rest[4:]))
		body := rest[8:][:min(stated, uint64(len(rest)-8))]
		switch {
		case name == "fmt " && len(body) >= 12:
			bytesPerSecond = binary.LittleEndian.Uint32(body[8:])
		case name == "data" && bytesPerSecond > 0:
			return float64(len(body)) / float64(bytesPerSecond)
		}
		rest = rest[min(8+len(body)+len(body)%2, len(rest)):] // chunks are padded to even lengths
	}
	return 0
}
