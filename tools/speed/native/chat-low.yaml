# The chat shape at low load: about three requests in the batch.
include: [base.yaml]
rate: 3.5
input: 256
output: 256
cluster:
  engine: {kv_blocks: 28000}
