# Questions about 40 long documents, whose KV is more than one GPU can keep. The
# tiers have no size until a sweep gives them one. Their prices are assumptions.
#
#   loadline sweep examples/documents.yaml --capacity --vary cluster.tiers.cpu.size=0,32GiB,128GiB
model: qwen3-14b
slo: [ttft.p99 < 2s, tpot.p99 < 50ms]

rate: 1/s
prefix: {tokens: 8192, pool: 40}
input: 128
output: 128

cluster:
  gpu: h100
  engine: {kv_blocks: 5000}
  tiers:
    cpu: {size: 0, bandwidth: 50GB/s, usd_per_gb_month: 3}
    nvme: {size: 0, bandwidth: 6GB/s, usd_per_gb_month: 0.1}
