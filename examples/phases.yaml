# Traffic that changes in stages, with figures for each. Caches carry over.
model: llama-3.1-8b

clients:
  summaries: {rate: 7, input: 2000..4000, output: 100..300}
  questions: {rate: 3, input: 50..500, output: 20..200}
  writing:   {rate: 10, input: 100..300, output: 500..1500}

stages:
  - {name: warm-up, warmup: true, requests: 100, rate: 5}
  - {name: morning, duration: 2m, clients: [summaries, questions]}
  - {name: rush, duration: 2m, clients: [summaries, questions], rate: 20, ramp: 30s}
  - {name: evening, duration: 2m, clients: [writing]}

cluster: {gpu: h100, replicas: 4}
