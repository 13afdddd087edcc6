# chat with three draft tokens a step.
include: [chat.yaml]
cluster:
  engine:
    speculative: {tokens: 3}
