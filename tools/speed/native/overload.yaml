# The chat shape at twice saturation: the queue grows for the whole run.
include: [base.yaml]
rate: 138
max_in_flight: 10000000
input: 256
output: 256
cluster:
  engine: {kv_blocks: 28000}
