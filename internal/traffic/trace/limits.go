package trace

import (
	"fmt"
	"strings"
)

// Limits by count. A few bytes of JSON can stand for a value that takes hundreds once it is read.
const (
	maxValues          = 16_000_000 // in one JSON object, at any depth
	maxContainers      = 4_000_000  // lists and objects among them
	maxMembers         = 500_000    // strings, lists and objects that one list or object holds directly
	maxIDs             = 4_000_000  // in one list of hash ids or token ids
	maxMessageParts    = 2 * MaxSessionRequests
	maxSessionSegments = 8_000_000
)

var errSessionTooLarge = fmt.Errorf("the prompts of this session have more than the limit of %d blocks and pieces of text; split it", maxSessionSegments)

// checkValueCount refuses JSON with too many values, without building any of them.
func checkValueCount(json string) error {
	if len(json) < 2*maxMembers {
		return nil
	}
	// These counts include what stands inside strings, so they are too high, but they are quick.
	if strings.Count(json, ",") <= maxValues && strings.Count(json, `"`)+strings.Count(json, "{")+strings.Count(json, "[") <= maxMembers {
		return nil
	}
	var values, containers int
	members := []int{0} // of each list or object that is open
	for i := 0; i < len(json); i++ {
		switch json[i] {
		case ',':
			values++
		case '"':
			members[len(members)-1]++
			i = endOfString(json, i)
		case '{', '[':
			members[len(members)-1]++
			members = append(members, 0)
			containers++
		case '}', ']':
			members = members[:max(1, len(members)-1)]
		default:
			continue
		}
		switch {
		case values > maxValues:
			return fmt.Errorf("it holds more than the limit of %d values", maxValues)
		case containers > maxContainers:
			return fmt.Errorf("it holds more than the limit of %d lists and objects", maxContainers)
		case members[len(members)-1] > maxMembers:
			return fmt.Errorf("one of its lists or objects holds more than the limit of %d items", maxMembers)
		}
	}
	return nil
}

// endOfString returns the index of the quote that closes the one at start.
func endOfString(json string, start int) int {
	i := start + 1
	for ; i < len(json) && json[i] != '"'; i++ {
		if json[i] == '\\' {
			i++
		}
	}
	return i
}
