# shellcheck shell=bash
# llama.cpp's server: the real inference server that bench is tested against.
export LOADLINE_LLAMA_SERVER="$TOOLS/llama/bin/llama-server"
if [ ! -x "$LOADLINE_LLAMA_SERVER" ]; then
  micromamba create -y -q -p "$TOOLS/llama" -c conda-forge 'llama.cpp=9222=cpu*'
fi
