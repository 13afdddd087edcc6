# An offline job: 2,000 documents to summarise, 128 at a time.
# The run's duration is how long the job takes.
include: summarization
model: llama-3.1-8b
requests: 2000

concurrency: 128
class: batch

cluster: {gpu: h100, replicas: 2}
