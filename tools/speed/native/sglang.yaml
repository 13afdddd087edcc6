# chat on SGLang.
include: [chat.yaml]
cluster:
  engine: {kind: sglang}
