# A model that thinks before it answers, with a heavy tail of very long replies.
model: qwen3-14b
duration: 20m

rate: 0.3/s
input: {dist: normal, mean: 400, stddev: 150}
output: {dist: pareto-lognormal, median: 900, sigma: 0.7, tail: 0.1, tail_from: 2500, alpha: 2, max: 16000}
reasoning: 0.6..0.9        # the share of each reply that is thinking
turns: 1..3
think: 10s..60s
history: answers           # later prompts leave the thinking out, as chat templates do

cluster: {gpu: h100}
