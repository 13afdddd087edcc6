# One of four replicas dies for two minutes. What do users see, with retries and without?
#
#   loadline run examples/failure.yaml
#   loadline run examples/failure.yaml --set cluster.retry=0
model: llama-3.1-8b
rate: 20/s
duration: 10m
input: 1000..5000
output: 100..400
cluster:
  gpu: h100
  replicas: 4
  router: least-loaded
  failures:
    - {at: 4m, replica: 2, for: 2m, detect: 5s}
  retry: 2
