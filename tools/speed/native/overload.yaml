# The chat shape at twice saturation: the queue grows for the whole run.
include: [base.yaml]
rate: 138
input: 256
output: 256
cluster:
  engine: {kv_blocks: 28000}
