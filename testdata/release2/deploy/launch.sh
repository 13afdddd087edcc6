#!/bin/sh
# Starts one node of one replica, on port 8000. loadline wrote these lines, and has not run them.
# Usage: launch.sh [POOL [NODE [more flags for the engine]]], where a replica's nodes count from 0.
#
# Pool "chat": 1 × 1 h100, for vLLM, as of late 2026.
#   - Put each adapter in /adapters/NAME on every node.
#   - The pool was simulated with an autoscaler, which no line starts.
#
# Pool "code": 1 × 1 h100, for SGLang, as of late 2026.
#
# A gateway must send each request to the pools of the model that its body names.
set -eu
pool=chat node=0
if [ $# -gt 0 ]; then pool=$1; shift; fi
if [ $# -gt 0 ]; then node=$1; shift; fi

case "$pool/$node" in
chat/0)
  exec vllm serve meta-llama/Llama-3.1-8B --enable-lora --max-loras 2 --max-cpu-loras 2 --max-lora-rank 16 --lora-modules tuned-1=/adapters/tuned-1 tuned-2=/adapters/tuned-2 tuned-3=/adapters/tuned-3 --served-model-name llama-3.1-8b --host 0.0.0.0 --port 8000 "$@"
  ;;
code/0)
  exec python3 -m sglang.launch_server --model-path Qwen/Qwen3-14B --max-running-requests 3087 --chunked-prefill-size 8192 --served-model-name qwen3-14b --host 0.0.0.0 --port 8000 "$@"
  ;;
*)
  printf '%s\n' 'Give a pool and a node: chat 0, code 0' >&2
  exit 2
  ;;
esac
