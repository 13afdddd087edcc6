# A small made-up trace, repeated at twice its speed for five minutes. Rows with
# equal hash_ids share that much of their prompts. Add --rate or
# --set arrival=asap --concurrency N to send the same requests at another pace.
model: llama-3.1-8b
duration: 5m

trace: {file: trace-replay.jsonl, speed: 2, wrap: true}

cluster: {gpu: h100, replicas: 2, router: weighted}
