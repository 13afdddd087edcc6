# On the same 16 GPUs, does splitting prefill from decode beat four plain replicas?
#
#   loadline run examples/prefill-decode.yaml
#   loadline run examples/prefill-decode.yaml --set cluster.role=both
model: llama-3.1-70b
rate: 7/s
duration: 10m
warmup: 1m
input: 4096
output: 200
cluster:
  gpu: h100
  tp: 4
  router: least-loaded
  pools:
    prefill: {role: prefill, replicas: 3}
    decode: {role: decode, replicas: 1}
