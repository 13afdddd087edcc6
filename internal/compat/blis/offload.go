package blis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

// A device has its bandwidths in bytes a microsecond.
type device struct{ read, write, latencyUs float64 }

// devices are the classes that BLIS's offload files may name.
var devices = map[string]device{
	"cpu_dram": {20e3, 20e3, 1}, "nvme_gen4": {7e3, 5e3, 80}, "nvme_gen3": {3.5e3, 3e3, 100}, "sata_ssd": {550, 500, 150}, "s3": {1e3, 1e3, 30e3},
}

// diskSize stands for no limit: BLIS gives a disk none.
const diskSize = 1e15

func (t *translation) setOffload() {
	config, blocks := t.flag("--kv-offload-config"), t.flag("--kv-cpu-blocks")
	switch inCPU := count(blocks, 0); {
	case config.Given() && inCPU > 0:
		blocks.Failf("give this or --kv-offload-config, not both")
	case config.Given():
		t.setTiers(required(t.Open(compat.Read(config, "")).Key("kv_offload")))
	case inCPU > 0 && t.sound():
		t.setCPUBlocks(inCPU)
	}
}

func (t *translation) setCPUBlocks(blocks int) {
	replica, err := latency.Resolve(t.Scenario, t.Scenario.Cluster.Pools[mainPool])
	t.Fail(t.Scenario.Locate(err))
	if err != nil {
		return
	}
	t.flag("--kv-offload-threshold").Ignore("every prompt is written to CPU memory once it is computed")
	blockBytes := float64(replica.KVBytesPerToken) * float64(replica.BlockSize)
	rate := positive(t.flag("--kv-transfer-bandwidth"), 100) * blockBytes
	t.addTier("cpu", float64(blocks)*blockBytes, replica.BlockSize, device{rate, rate, float64(micros(t.flag("--kv-transfer-base-latency"), 0))})
}

func (t *translation) addTier(name string, bytes float64, chunkTokens int, d device) *scenario.Tier {
	cluster, tier := &t.Scenario.Cluster, scenario.Default[scenario.Tier]()
	tier.Size = new(scenario.Bytes(min(bytes, diskSize)))
	tier.ChunkTokens = chunkTokens
	tier.Level = len(cluster.Tiers)
	tier.Bandwidth = scenario.Bandwidth(d.read * 1e6)
	tier.WriteBandwidth = scenario.Bandwidth(d.write * 1e6)
	tier.Latency = compat.Seconds(d.latencyUs / 1e6)
	if cluster.Tiers == nil {
		cluster.Tiers = map[string]*scenario.Tier{}
	}
	cluster.Tiers[name] = tier
	return tier
}

func (t *translation) setTiers(s compat.Section) {
	blockSize := t.Scenario.Cluster.Pools[mainPool].Engine.BlockSize
	chunk := cmp.Or(compat.Within(s.Key("block_size"), 0, 0, 1<<20), compat.Within(s.Key("blocks_per_chunk"), 1, 1, 1<<16)*blockSize)
	s.Key("eviction_policy").Choice("lru", "lru")
	s.Key("tokens_per_hash").Ignore("prompts are matched by whole chunks")
	s.Key("self_describing_kv_events").Accept()
	compat.Within(s.Key("store_threshold"), 0, 0, 1)
	t.Scenario.Cluster.Offload.Replies = !compat.Read(s.Key("offload_prompt_only"), true)
	t.addTier("cpu", positive(required(s.Key("cpu_bytes_to_use")), 1), chunk, devices["cpu_dram"])
	for i, disk := range s.Key("secondary_tiers").Items() {
		disk.Key("type").Choice("fs", "fs")
		for _, aboutTheRealServer := range []string{"root_dir", "direct_io", "enable_kv_events"} {
			disk.Key(aboutTheRealServer).Accept()
		}
		tier := t.addTier(fmt.Sprintf("disk%d", i+1), diskSize, chunk, t.readDevice(disk))
		tier.Concurrency = max(count(disk.Key("n_read_threads"), 16), count(disk.Key("n_write_threads"), 16))
		tier.Shared = disk.Key("locality").Choice("", "", "local", "remote") == "remote"
		tier.WriteThrough = new(true)
	}
}

func (t *translation) readDevice(disk compat.Section) (d device) {
	figures := func(s compat.Section) {
		d = device{positive(s.Key("read_bandwidth"), d.read), positive(s.Key("write_bandwidth"), d.write), amount(s.Key("base_latency"), d.latencyUs)}
	}
	class := disk.Key("device_class")
	if own := t.defaults().Key("kv_offload_devices").Key(compat.Read(class, "")); own.Given() {
		figures(own)
	} else {
		d = devices[class.Choice("", slices.Sorted(maps.Keys(devices))...)]
	}
	figures(disk)
	if d.read == 0 {
		disk.Failf("give a device_class, or read_bandwidth, write_bandwidth and base_latency")
	}
	return d
}
