# What does an autoscaler save over a day, and what do its slow start-ups cost?
# The day is squeezed into two hours, with a sudden doubling of traffic before the peak.
#
#   loadline run examples/autoscaling.yaml
#   loadline run examples/autoscaling.yaml --set cluster.scaling=null --replicas 8
model: llama-3.1-8b
rate: 20/s
diurnal: {ratio: 6, period: 2h, peak: 70m}
spikes: [{at: 40m, for: 10m, times: 2}]
duration: 2h
input: 1000..5000
output: 100..400
cluster:
  gpu: h100
  router: least-loaded
  scaling: {min: 1, max: 12, signal: concurrency, target: 32, down_target: 12, max_removed: 1, startup: 90s}
