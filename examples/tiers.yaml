# Does a KV tier pay?
# Questions about 300 documents of 8,000 tokens. Their KV is 315 GB, and each of the two GPUs caches about 55.
#
#   loadline run examples/tiers.yaml --set cluster.tiers.cpu.size=0 --set cluster.tiers.nvme.size=0
#   loadline run examples/tiers.yaml --set cluster.tiers.nvme.size=0
#   loadline run examples/tiers.yaml
model: llama-3.1-8b
rate: 5/s
duration: 30m
warmup: 10m
prefix: {tokens: 8000, pool: 300}
input: 50..200
output: 100..300
cluster:
  gpu: h100
  replicas: 2
  tiers:
    cpu: {size: 128GB, bandwidth: 50GB/s, write_bandwidth: 50GB/s, usd_per_gb_month: 3}
    nvme: {size: 1TB, bandwidth: 12GB/s, latency: 100us, usd_per_gb_month: 0.1}
