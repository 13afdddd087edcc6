# Questions about photos and voice notes, from phones on a slow link. The simulation
# charges media as prompt tokens; bench sends generated files of these sizes.
model: llama-3.1-8b
requests: 3000

input: 20..150
output: {dist: exponential, mean: 120}
network: {rtt: 80ms, bandwidth: 10Mbit/s}
clients:
  photos: {rate: 6/s, images: {count: 1..3, width: 448..1344}}
  voice:  {rate: 2/s, audio: {seconds: 3..30}}

cluster: {gpu: h100}
