format: 1
duration: 4s
slo: [ttft.p99<2s]
adapters:
  tuned: {model: llama-3.1-8b, count: 3, rank: 16}
clients:
  chat: {adapter: tuned, rate: 2, input: 200, output: 8}
  code: {model: qwen3-14b, rate: 1, input: 300, output: 8, tools: 200}
cluster:
  nodes:
    h100: {count: 1}
  pools:
    chat: {model: llama-3.1-8b, engine: {max_loras: 2}, scaling: {max: 2, target: 8}}
    code: {model: qwen3-14b, engine: sglang}
