package trace

import (
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/traffic/trace/spool"
)

// isBailian reports whether rows name the previous turn of their chat, as in Alibaba's Bailian traces.
func (r *rowReader) isBailian() bool {
	return r.cells[parentChatField].name != "" && r.cells.has(chatField)
}

// chatThreads joins rows that name their parent into sessions, in whatever order they come.
type chatThreads struct {
	held    spool.Spool // by the hash of their own id
	parents map[int64]int64
}

func chatKey(id string) int64 { return int64(rng.Key(0).Name(strings.TrimSuffix(id, ".0"))) }

func (c *chatThreads) hold(record []byte, id, parent string) error {
	if c.parents == nil {
		c.parents = map[int64]int64{}
	}
	if !isNull(parent) && !strings.HasPrefix(parent, "-") {
		if root := c.root(chatKey(parent)); root != chatKey(id) {
			c.parents[chatKey(id)] = root
		}
	}
	return c.held.Add(chatKey(id), record)
}

// root finds the first turn of a chat, and shortens the way to it.
func (c *chatThreads) root(key int64) int64 {
	root := key
	for parent, found := c.parents[root]; found; parent, found = c.parents[root] {
		root = parent
	}
	for key != root {
		next := c.parents[key]
		c.parents[key] = root
		key = next
	}
	return root
}

func (c *chatThreads) join(l *loader) error {
	defer c.held.Close()
	var d decoder
	var rows []row
	return each(&c.held, func(key int64, record []byte) error {
		rows = d.decode(rows[:0], record)
		return l.add(&rows[0], strconv.FormatInt(c.root(key), 36))
	})
}
