# A batch job floods two replicas. Does a queue at the gateway keep chat fast?
#
#   loadline run examples/gateway.yaml
#   loadline run examples/gateway.yaml --set cluster.gateway=null
model: llama-3.1-8b
duration: 5m
clients:
  chat: {rate: 10/s, class: standard, tenant: app, input: 500, output: 200}
  nightly: {concurrency: 500, class: batch, tenant: analytics, input: 4000, output: 200}
cluster:
  gpu: h100
  replicas: 2
  router: least-loaded
  gateway:
    queue: {in_flight: 64, order: priority, ceiling: 0.5}
