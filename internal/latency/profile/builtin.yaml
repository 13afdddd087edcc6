# Written by tools/fit; docs/accuracy.md credits the measurements.
format: 1
terms:
  activation_passes: 14.69
  all_reduce_knee: 0.6151
  all_reduce_us: 3.801
  attention_efficiency: 0.7333
  expert_efficiency: 0.3862
  expert_launch_us: 313.3
  expert_layer_us: 49.59
  expert_ramp_tokens: 13.48
  expert_read_efficiency: 0.8999
  expert_skew: 0.5796
  front_end_token_us: 3.063
  front_end_us: 6810
  host_request_us: 11.46
  host_step_us: 361
  kv_read_efficiency: 0.8568
  latent_layer_us: 21.34
  launch_us: 256.4
  layer_us: 18.5
  link_efficiency: 0.601
  matmul_efficiency: 0.839
  matmul_picojoules: 0.177
  matmul_ramp_tokens: 55.25
  mesh_penalty: 0.7186
  narrow_kv_speedup: 0.5732
  narrow_speedup: 0.7722
  overlap_loss: 0.3666
  quantize_us: 11.21
  routed_passes: 7.124
  sampler_passes: 16.9
  shared_expert_us: 21.86
  step_us: 267.9
  weight_read_efficiency: 0.8582
adjustments:
  8bit:
    expert_efficiency: 0.6306
    expert_layer_us: 1.554
    expert_read_efficiency: 0.9432
    narrow_speedup: 1.031
    quantize_us: 0.8793
    weight_read_efficiency: 1.065
  amd:
    all_reduce_us: 1.1
    attention_efficiency: 0.9938
    expert_efficiency: 0.9563
    expert_launch_us: 3.523
    expert_layer_us: 1.256
    expert_read_efficiency: 1.013
    front_end_token_us: 1.268
    front_end_us: 1.276
    kv_read_efficiency: 0.4837
    latent_layer_us: 4.474
    launch_us: 1.244
    layer_us: 1.136
    link_efficiency: 1.196
    matmul_efficiency: 0.2853
    narrow_kv_speedup: 0.7589
    weight_read_efficiency: 0.974
  amd+fp4:
    expert_efficiency: 0.9303
    expert_layer_us: 0.8825
    quantize_us: 1.26
    weight_read_efficiency: 0.9507
  ampere:
    activation_passes: 1.009
    attention_efficiency: 0.9999
    kv_read_efficiency: 0.9844
    launch_us: 1.001
    layer_us: 1.063
    link_efficiency: 0.9625
    matmul_efficiency: 0.9048
    matmul_ramp_tokens: 1.516
    weight_read_efficiency: 0.9068
  blackwell:
    activation_passes: 1.041
    attention_efficiency: 1.022
    expert_efficiency: 0.7409
    expert_launch_us: 0.8391
    expert_layer_us: 1.022
    expert_read_efficiency: 1.057
    kv_read_efficiency: 0.9958
    launch_us: 1.217
    layer_us: 0.9206
    link_efficiency: 0.7101
    matmul_efficiency: 0.87
    matmul_ramp_tokens: 0.9403
    narrow_kv_speedup: 1.717
    weight_read_efficiency: 0.9074
  blackwell+8bit:
    expert_efficiency: 0.8265
    expert_layer_us: 0.964
    quantize_us: 0.747
    weight_read_efficiency: 1.03
  blackwell+fp4:
    expert_efficiency: 1.059
    expert_layer_us: 1.05
    quantize_us: 0.9284
    weight_read_efficiency: 0.8811
  blackwell+sglang:
    front_end_us: 10.5
  cdna3:
    activation_passes: 1.018
    attention_efficiency: 0.9996
    expert_efficiency: 0.974
    expert_launch_us: 1.394
    expert_layer_us: 1.127
    expert_read_efficiency: 0.9833
    kv_read_efficiency: 0.975
    launch_us: 1.268
    layer_us: 0.9924
    link_efficiency: 0.9604
    matmul_efficiency: 0.7011
    matmul_ramp_tokens: 1.148
    narrow_kv_speedup: 0.9561
    weight_read_efficiency: 0.9855
  cdna4:
    activation_passes: 0.9967
    attention_efficiency: 0.9982
    expert_efficiency: 1.001
    expert_launch_us: 0.9043
    expert_layer_us: 0.9813
    expert_read_efficiency: 1.024
    kv_read_efficiency: 0.8976
    launch_us: 0.8918
    layer_us: 1.083
    link_efficiency: 1.168
    matmul_efficiency: 0.947
    matmul_ramp_tokens: 1.053
    narrow_kv_speedup: 0.7938
    weight_read_efficiency: 1.005
  early:
    expert_launch_us: 1.328
    expert_layer_us: 1.197
    launch_us: 1.144
    layer_us: 0.9764
    quantize_us: 1.091
    step_us: 0.9183
  early+blackwell:
    expert_layer_us: 0.9786
    layer_us: 0.9672
  early+hopper:
    expert_layer_us: 1.382
    layer_us: 0.9965
  fp4:
    expert_efficiency: 0.9421
    expert_layer_us: 0.7367
    expert_read_efficiency: 1.266
    narrow_speedup: 0.9014
    quantize_us: 1.17
    weight_read_efficiency: 0.7299
  gddr:
    activation_passes: 0.9948
    attention_efficiency: 1.005
    expert_efficiency: 1.081
    expert_launch_us: 0.9691
    expert_layer_us: 0.9745
    expert_read_efficiency: 1.043
    kv_read_efficiency: 1.031
    launch_us: 0.9843
    layer_us: 0.9861
    link_efficiency: 0.8516
    matmul_efficiency: 1.135
    matmul_ramp_tokens: 0.8072
    weight_read_efficiency: 1.099
  hopper:
    activation_passes: 0.9421
    attention_efficiency: 1.016
    expert_efficiency: 1.03
    expert_launch_us: 0.918
    expert_layer_us: 0.9437
    expert_read_efficiency: 1.011
    kv_read_efficiency: 1.146
    launch_us: 0.7425
    layer_us: 0.9595
    link_efficiency: 1.261
    matmul_efficiency: 1.323
    matmul_ramp_tokens: 0.9163
    narrow_kv_speedup: 0.6601
    weight_read_efficiency: 1.135
  hopper+8bit:
    expert_efficiency: 1.021
    expert_layer_us: 0.8935
    quantize_us: 0.9688
    weight_read_efficiency: 0.9599
  hopper+widened:
    expert_efficiency: 0.9472
    expert_layer_us: 1.065
    weight_read_efficiency: 1.007
  pcie:
    all_reduce_us: 1.006
    link_efficiency: 0.2355
  sglang:
    activation_passes: 1.076
    all_reduce_us: 0.7277
    expert_efficiency: 0.6776
    expert_layer_us: 0.9357
    front_end_token_us: 1.199
    front_end_us: 1.104
    kv_read_efficiency: 0.8073
    launch_us: 0.6755
    layer_us: 0.9051
    matmul_efficiency: 0.897
  trtllm:
    activation_passes: 0.8574
    all_reduce_us: 0.78
    front_end_token_us: 0.8587
    front_end_us: 0.9529
    kv_read_efficiency: 1.124
    launch_us: 0.8504
    layer_us: 0.7365
    matmul_efficiency: 1.54
  widened:
    expert_efficiency: 0.8266
    expert_layer_us: 0.9438
    expert_read_efficiency: 1.042
    weight_read_efficiency: 1.002
expected_error_pct:
  measured: {ttft: 15, tpot: 8, e2e: 8}
  near: {ttft: 17, tpot: 9, e2e: 10}
  extrapolated: {ttft: 29, tpot: 11, e2e: 12}
measured:
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 17, tpot: 8, e2e: 8}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: trtllm
    error_pct: {ttft: 25, tpot: 13, e2e: 13}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: trtllm
    error_pct: {ttft: 26, tpot: 19, e2e: 18}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 15, tpot: 7, e2e: 7}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 28, tpot: 6, e2e: 6}
  - model: Llama-2-70b-hf
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 14, tpot: 3, e2e: 3}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: mi355x
    generation: cdna4
    kernels: vllm
    error_pct: {ttft: 17, tpot: 8, e2e: 7}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: vllm
    error_pct: {ttft: 23, tpot: 20, e2e: 21}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: mi300x
    generation: cdna3
    kernels: vllm
    error_pct: {ttft: 20, tpot: 8, e2e: 8}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: mi300x
    generation: cdna3
    kernels: sglang
    error_pct: {ttft: 10, tpot: 8, e2e: 7}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: mi355x
    generation: cdna4
    kernels: sglang
    error_pct: {ttft: 82, tpot: 4, e2e: 3}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: sglang
    error_pct: {ttft: 24, tpot: 18, e2e: 17}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: sglang
    error_pct: {ttft: 68, tpot: 29, e2e: 26}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: sglang
    error_pct: {ttft: 75, tpot: 22, e2e: 17}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: vllm
    error_pct: {ttft: 25, tpot: 10, e2e: 10}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 13, tpot: 13, e2e: 13}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: mi300x
    generation: cdna3
    kernels: vllm
    error_pct: {ttft: 39, tpot: 10, e2e: 10}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 19, tpot: 8, e2e: 8}
  - model: MiniMax-M2.5
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 14, tpot: 7, e2e: 7}
  - model: MiniMax-M2.5-NVFP4
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 14, tpot: 10, e2e: 9}
  - model: MiniMax-M2.5
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 10, tpot: 14, e2e: 14}
  - model: Llama-2-7b-hf
    shape: 32x4096 a32/32 m11008
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 19, tpot: 8, e2e: 9}
  - model: Mixtral-8x7B-v0.1
    shape: 32x4096 a32/8 m0 e2/8x14336
    kind: moe
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 11, tpot: 4, e2e: 4}
  - model: CodeLlama-34b-Instruct-hf
    shape: 48x8192 a64/8 m22016
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 9, tpot: 6, e2e: 8}
  - model: Llama-3.1-8B-Instruct
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 12, tpot: 5, e2e: 6}
  - model: Llama-3.1-8B-Instruct
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
    error_pct: {ttft: 6, tpot: 5, e2e: 5}
  - model: CodeLlama-34b-Instruct-hf
    shape: 48x8192 a64/8 m22016
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
    error_pct: {ttft: 5, tpot: 12, e2e: 12}
  - model: Llama-2-70b-hf
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
    error_pct: {ttft: 13, tpot: 9, e2e: 9}
  - model: Llama-4-Scout-17B-16E-Instruct-FP8-dynamic
    shape: 48x5120 a40/8 m0 e1/16x8192
    kind: moe
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 11, tpot: 10, e2e: 10}
  - model: Mistral-Nemo-Instruct-2407
    shape: 40x5120 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 12, tpot: 6, e2e: 6}
  - model: Qwen2.5-7B-Instruct
    shape: 28x3584 a28/4 m18944
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 8, tpot: 10, e2e: 10}
  - model: Yi-34B
    shape: 60x7168 a56/8 m20480
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 4, tpot: 2, e2e: 2}
  - model: Llama-3.1-8B
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: rtx-4090
    generation: gddr
    kernels: vllm
    error_pct: {ttft: 17, tpot: 13, e2e: 16}
  - model: Llama-3.1-8B
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
    error_pct: {ttft: 5, tpot: 2, e2e: 2}
  - model: Qwen3-30B-A3B-Instruct-2507
    shape: 48x2048 a32/4 m0 e8/128x768
    kind: moe
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
    error_pct: {ttft: 26, tpot: 2, e2e: 2}
  - model: Qwen3-32B
    shape: 64x5120 a64/8 m25600
    kind: dense
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
    error_pct: {ttft: 14, tpot: 11, e2e: 12}
