package scenario

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
)

// addAdapters describes the adapters that a line loads, unless the scenario or the patch has them already.
// alone says that no other pool's line stands beside it.
func (s *Scenario) addAdapters(patch *schema.Node, line poolLine, alone bool) {
	listed := line.Options[launchline.Adapters]
	delete(line.Options, launchline.Adapters)
	written, model := patch.Child("adapters"), line.section.Child("model")
	if alone && model == nil && line.Options[launchline.SlotsPath] == "" && (len(s.Adapters) > 0 || written != nil) {
		s.warnOfRead(line.at, "lora-off", "the command does not turn LoRA on, but the scenario has adapters, so it is simulated as if it did")
	}
	if listed == "" {
		return
	}
	counts := populationsOf(strings.Split(listed, "\n"))
	rank, added := line.Options[launchline.SlotRankPath], false
	for _, key := range sortedNames(counts) {
		if entry, _ := s.Adapters.Find(key); entry != nil || s.Adapters[key] != nil || written != nil && written.Child(key) != nil {
			continue
		}
		added = true
		addUnlessSet(patch, []string{"adapters", key, "count"}, strconv.Itoa(counts[key]), line.at)
		if model != nil {
			addUnlessSet(patch, []string{"adapters", key, "model"}, model.Text, line.at)
		}
		if rank != "" {
			addUnlessSet(patch, []string{"adapters", key, "rank"}, rank, line.at)
		}
	}
	if added {
		s.warnOfRead(line.at, "rank-assumed", "the command does not say what rank its adapters have, so they are taken to fill their slots unless adapters.NAME.rank says otherwise")
	}
}

// populationsOf counts the adapters of each entry, where NAME-1, NAME-2 and so on make up the entry NAME.
func populationsOf(names []string) map[string]int {
	counts := map[string]int{}
	for _, name := range names {
		counts[name] = 1
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		key, isFirst := strings.CutSuffix(name, "-1")
		if !isFirst || counts[key] > 0 || counts[key+"-2"] != 1 {
			continue
		}
		for counts[key+"-"+strconv.Itoa(counts[key]+1)] == 1 {
			counts[key]++
			delete(counts, key+"-"+strconv.Itoa(counts[key]))
		}
	}
	return counts
}
