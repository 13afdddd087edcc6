# 2 prefill and 2 decode engines; every prompt's KV crosses a contended link.
include: [base.yaml]
rate: 30
input: {dist: normal, mean: 1024, stddev: 256, min: 128, max: 2048}
output: {dist: normal, mean: 256, stddev: 64, min: 32, max: 512}
cluster:
  pools:
    prefill: {role: prefill, replicas: 2}
    decode: {role: decode, replicas: 2}
  transfer: {bandwidth: 25GB/s, latency: 50us, link: cluster}
  engine: {kv_blocks: 28000}
