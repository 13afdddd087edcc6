# chat on TensorRT-LLM.
include: [chat.yaml]
cluster:
  engine: {kind: trtllm}
