# One engine, 256 tokens in and out, at about 90% of saturation.
include: [base.yaml]
rate: 62
input: 256
output: 256
cluster:
  engine: {kv_blocks: 28000}
