package deploy

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/scenario"
)

// maxListedAdapters keeps a line well within what a shell and our own reader take.
const maxListedAdapters = 500

const folderGap = "Put each adapter in " + launchline.AdapterFolder + "/NAME on every node."

// stateAdapters spells out the slots that were simulated, and lists the adapters where the engine loads them as it starts.
func (p *servedPool) stateAdapters() {
	l := p.replica.LoRA
	if l == nil {
		return
	}
	p.options[launchline.SlotsPath] = strconv.Itoa(l.Slots)
	p.options[launchline.SlotRankPath] = strconv.Itoa(l.SlotRank)
	if l.HostSlots < math.MaxInt32 {
		p.options[launchline.HostSlotsPath] = strconv.Itoa(l.HostSlots)
	}
	switch {
	case l.Count == 0:
	case p.Engine.Kind == scenario.TRTLLM:
		p.gapf("Add the adapters' lora_target_modules to lora_config. A request to TensorRT-LLM names its adapter in lora_request, and not as the model.")
	case l.Count > maxListedAdapters || p.Engine.Kind == scenario.SGLang && l.Count > l.HostSlots:
		p.gapf("The line lists no adapters. Load them once the server runs, through its load_lora_adapter route.")
	default:
		p.options[launchline.Adapters] = strings.Join(l.Served.List(), "\n")
		p.gapf("%s", folderGap)
	}
}

// shortenAdapters leaves a long list of adapters out of a line that is only shown.
func (p *servedPool) shortenAdapters() {
	const maxShown = 8
	if i := slices.Index(p.gaps, folderGap); i >= 0 && p.replica.LoRA.Count > maxShown {
		delete(p.options, launchline.Adapters)
		p.gaps[i] = fmt.Sprintf("This line leaves out the list of %d adapters, which the files of --deploy have.", p.replica.LoRA.Count)
	}
}
