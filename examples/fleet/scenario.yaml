# Imported from Prometheus: 766782 requests from 2026-03-01T00:00:00Z to 2026-03-02T00:00:00Z.
#
# The metrics cannot tell these. Each flag works on import, and all but --prefix on a command that runs this file.
#   Tensor parallelism: assumed 1 (--tp)
#   The format of the weights: assumed as the model's config says (--weight-dtype)
#   The router: assumed round-robin (--router)
#   The limit on the batch: assumed the engine's default (--max-num-seqs)
#   The token budget of a step: assumed the engine's default (--max-num-batched-tokens)
#   Bursts within a window: assumed Poisson arrivals (--arrival gamma --arrival-cv)
#   Whether long prompts have long replies: assumed they are independent (--trace)
#   Which prompts share text: assumed all begin alike (--prefix or --trace)

# The mean rate. --rate scales the whole course of the load, and peak.yaml holds its peak.
rate: 9.015/s
duration: 24h

# Prompt tokens, with the exported mean of 2039.
input:
  dist: empirical # Each bucket of the histogram has its share.
  values: [828, 908, 953, 986, 1170, 1411, 1628, 1863, 2085, 2353, 2800, 3731, 5114, 5495, 6166, 7685, 10064, 10271, 10636, 11529]
  weights: [0.7574, 0.7574, 0.7574, 0.7574, 15.28, 15.28, 15.28, 15.28, 8.288, 8.288, 8.288, 8.288, 0.6336, 0.6336, 0.6336, 0.6336, 0.04611, 0.04611, 0.04611, 0.04611]

# Generated tokens, with the exported mean of 250.1.
output:
  dist: empirical # Each bucket of the histogram has its share.
  values: [6, 8, 9, 10, 13, 15, 17, 19, 26, 34, 41, 47, 59, 72, 83, 95, 115, 138, 162, 187, 226, 274, 335, 425, 526, 578, 649, 784, 1024, 1074, 1143, 1283, 2144, 2469, 2982, 4294]
  weights: [0.0976, 0.0976, 0.0976, 0.0976, 0.2447, 0.2447, 0.2447, 0.2447, 1.337, 1.337, 1.337, 1.337, 3.309, 3.309, 3.309, 3.309, 7.014, 7.014, 7.014, 7.014, 10.64, 10.64, 10.64, 10.64, 2.273, 2.273, 2.273, 2.273, 0.08229, 0.08229, 0.08229, 0.08229, 0.0000326, 0.0000326, 0.0000326, 0.0000326]

# One shared text gives the observed hit rate of 39.2%. It cannot size a cache or choose a router.
prefix: {fraction: 0.396}

# From the metrics:
#   cluster.engine.kind: vllm (the names of the metrics)
#   cluster.replicas: 2 (scraped at the busiest time)
# The profile holds the fitted step times, and the size of the KV cache on this hardware.
format: 1
model: meta-llama/Llama-3.1-8B-Instruct
seed: 1
cluster:
  pools:
    default:
      profile: profile.yaml
      replicas: 2

# The load over time, as multiples of the mean rate.
spikes:
  - {at: 0s, for: 45m, times: 0.4802}
  - {at: 45m, for: 20m, times: 0.4519}
  - {at: 1h5m, for: 10m, times: 0.4073}
  - {at: 1h15m, for: 5m, times: 0.4372}
  - {at: 1h20m, for: 10m, times: 0.4047}
  - {at: 1h30m, for: 5m, times: 0.4323}
  - {at: 1h35m, for: 45m, times: 0.4084}
  - {at: 2h20m, for: 20m, times: 0.3983}
  - {at: 2h40m, for: 5m, times: 0.4245}
  - {at: 2h45m, for: 10m, times: 0.3901}
  - {at: 2h55m, for: 40m, times: 0.4126}
  - {at: 3h35m, for: 5m, times: 0.4425}
  - {at: 3h40m, for: 10m, times: 0.4165}
  - {at: 3h50m, for: 35m, times: 0.4579}
  - {at: 4h25m, for: 30m, times: 0.506}
  - {at: 4h55m, for: 35m, times: 0.5525}
  - {at: 5h30m, for: 35m, times: 0.6166}
  - {at: 6h5m, for: 35m, times: 0.7064}
  - {at: 6h40m, for: 15m, times: 0.742}
  - {at: 6h55m, for: 20m, times: 0.8083}
  - {at: 7h15m, for: 15m, times: 0.8376}
  - {at: 7h30m, for: 20m, times: 0.8866}
  - {at: 7h50m, for: 20m, times: 0.9335}
  - {at: 8h10m, for: 15m, times: 0.9791}
  - {at: 8h25m, for: 20m, times: 1.016}
  - {at: 8h45m, for: 25m, times: 1.087}
  - {at: 9h10m, for: 20m, times: 1.141}
  - {at: 9h30m, for: 25m, times: 1.197}
  - {at: 9h55m, for: 25m, times: 1.277}
  - {at: 10h20m, for: 40m, times: 1.338}
  - {at: 11h, for: 30m, times: 1.4}
  - {at: 11h30m, for: 1h, times: 1.483}
  - {at: 12h30m, for: 1h, times: 1.559}
  - {at: 13h30m, for: 5m, times: 1.616}
  - {at: 13h35m, for: 1h25m, times: 1.593}
  - {at: 15h, for: 5m, times: 1.544}
  - {at: 15h5m, for: 1h10m, times: 1.573}
  - {at: 16h15m, for: 40m, times: 1.502}
  - {at: 16h55m, for: 30m, times: 1.45}
  - {at: 17h25m, for: 55m, times: 1.371}
  - {at: 18h20m, for: 25m, times: 1.287}
  - {at: 18h45m, for: 30m, times: 1.224}
  - {at: 19h15m, for: 40m, times: 1.123}
  - {at: 19h55m, for: 5m, times: 1.033}
  - {at: 20h, for: 15m, times: 1.059}
  - {at: 20h15m, for: 5m, times: 0.9872}
  - {at: 20h20m, for: 15m, times: 1.01}
  - {at: 20h35m, for: 10m, times: 0.9511}
  - {at: 20h45m, for: 20m, times: 0.9131}
  - {at: 21h5m, for: 25m, times: 0.8464}
  - {at: 21h30m, for: 40m, times: 0.7848}
  - {at: 22h10m, for: 10m, times: 0.7244}
  - {at: 22h20m, for: 25m, times: 0.6774}
  - {at: 22h45m, for: 15m, times: 0.6432}
  - {at: 23h, for: 25m, times: 0.6066}
  - {at: 23h25m, for: 35m, times: 0.5467}
