# 20 documents of 2,048 tokens (5.4 GB of KV) on a GPU that holds 3, over three tiers that each hold more.
include: [base.yaml]
rate: 4
prefix: {tokens: 2048, pool: 20}
input: {dist: normal, mean: 256, stddev: 64, min: 32, max: 512}
output: {dist: normal, mean: 128, stddev: 32, min: 16, max: 256}
cluster:
  engine: {kv_blocks: 500}
  tiers:
    cpu: {size: 2GiB, bandwidth: 20GB/s, latency: 1us, chunk_tokens: 16}
    nvme: {size: 4GiB, bandwidth: 7GB/s, write_bandwidth: 5GB/s, latency: 80us, concurrency: 16, chunk_tokens: 16}
    files: {size: 1TB, bandwidth: 3.5GB/s, write_bandwidth: 3GB/s, latency: 100us, concurrency: 16, chunk_tokens: 16, shared: true}
