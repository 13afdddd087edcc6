# Two models, each on a pool of its own. One is a fine-tune that clients know by another name.
duration: 2m
slo: [ttft.p99<1s]
clients:
  chat: {model: support, rate: 20, input: 500, output: 200}
  code: {model: qwen3-32b, rate: 2, input: 3000, output: 100}
cluster:
  pools:
    chat: {model: llama-3.1-8b, served_model_name: support}
    code: {model: qwen3-32b, tp: 2}
