# Written by tools/fit; docs/accuracy.md credits the measurements.
format: 1
terms:
  activation_passes: 13.26
  all_reduce_knee: 0.7169
  all_reduce_us: 4.002
  attention_efficiency: 0.7347
  expert_efficiency: 0.3845
  expert_launch_us: 296
  expert_layer_us: 49.56
  expert_ramp_tokens: 12.64
  expert_read_efficiency: 0.9008
  expert_skew: 0.5677
  front_end_token_us: 2.947
  front_end_us: 6954
  host_request_us: 9.578
  host_step_us: 369.2
  kv_read_efficiency: 0.8611
  latent_layer_us: 21.03
  launch_us: 247.9
  layer_us: 18.46
  link_efficiency: 0.5777
  matmul_efficiency: 0.8203
  matmul_picojoules: 0.1665
  matmul_ramp_tokens: 48.97
  mesh_penalty: 0.7056
  narrow_kv_speedup: 0.5808
  narrow_speedup: 0.7733
  overlap_loss: 0.3987
  quantize_us: 10.64
  routed_passes: 6.788
  sampler_passes: 15.99
  shared_expert_us: 21.86
  step_us: 268.9
  weight_read_efficiency: 0.8309
adjustments:
  8bit:
    expert_efficiency: 0.6408
    expert_layer_us: 1.57
    expert_read_efficiency: 0.9576
    narrow_speedup: 1.034
    quantize_us: 0.8732
    weight_read_efficiency: 1.091
  amd:
    all_reduce_us: 1.124
    attention_efficiency: 1.011
    expert_efficiency: 0.9313
    expert_launch_us: 3.585
    expert_layer_us: 1.264
    expert_read_efficiency: 1.023
    front_end_token_us: 1.266
    front_end_us: 1.32
    kv_read_efficiency: 0.5162
    latent_layer_us: 4.47
    launch_us: 1.207
    layer_us: 1.134
    link_efficiency: 1.166
    matmul_efficiency: 0.3021
    narrow_kv_speedup: 0.7443
    weight_read_efficiency: 0.9037
  amd+fp4:
    expert_efficiency: 0.9326
    expert_layer_us: 0.8766
    quantize_us: 1.239
    weight_read_efficiency: 0.9248
  ampere:
    attention_efficiency: 0.9998
    kv_read_efficiency: 0.974
    layer_us: 1.112
    link_efficiency: 0.9171
    matmul_efficiency: 0.8145
    weight_read_efficiency: 0.6949
  blackwell:
    attention_efficiency: 1.026
    expert_efficiency: 0.7406
    expert_layer_us: 1.016
    expert_read_efficiency: 1.058
    kv_read_efficiency: 1.007
    layer_us: 0.9195
    link_efficiency: 0.6807
    matmul_efficiency: 0.7948
    narrow_kv_speedup: 1.81
    weight_read_efficiency: 0.9447
  blackwell+8bit:
    expert_efficiency: 0.8258
    expert_layer_us: 0.9588
    quantize_us: 0.7394
    weight_read_efficiency: 1.052
  blackwell+fp4:
    expert_efficiency: 1.06
    expert_layer_us: 1.052
    quantize_us: 0.9385
    weight_read_efficiency: 0.8978
  blackwell+sglang:
    front_end_us: 10.28
  cdna3:
    attention_efficiency: 1.006
    expert_efficiency: 0.9498
    expert_layer_us: 1.13
    expert_read_efficiency: 0.9866
    kv_read_efficiency: 0.9876
    layer_us: 1.006
    link_efficiency: 0.9065
    matmul_efficiency: 0.6771
    narrow_kv_speedup: 0.9457
    weight_read_efficiency: 0.959
  cdna4:
    attention_efficiency: 0.9975
    expert_efficiency: 1.011
    expert_layer_us: 0.9822
    expert_read_efficiency: 1.027
    kv_read_efficiency: 0.8968
    layer_us: 1.067
    link_efficiency: 1.217
    matmul_efficiency: 0.9991
    narrow_kv_speedup: 0.787
    weight_read_efficiency: 1.005
  early:
    expert_launch_us: 1.257
    expert_layer_us: 1.193
    launch_us: 1.094
    layer_us: 0.9799
    quantize_us: 1.096
    step_us: 0.9294
  early+blackwell:
    expert_layer_us: 0.985
    layer_us: 0.9675
  early+hopper:
    expert_layer_us: 1.387
    layer_us: 0.9986
  fp4:
    expert_efficiency: 0.9539
    expert_layer_us: 0.7245
    expert_read_efficiency: 1.257
    narrow_speedup: 0.9011
    quantize_us: 1.163
    weight_read_efficiency: 0.7185
  gddr:
    attention_efficiency: 1.005
    expert_efficiency: 1.069
    expert_layer_us: 0.9795
    expert_read_efficiency: 1.037
    kv_read_efficiency: 1.061
    layer_us: 0.9799
    link_efficiency: 0.8634
    matmul_efficiency: 1.194
    weight_read_efficiency: 1.147
  hopper:
    attention_efficiency: 1.009
    expert_efficiency: 1.056
    expert_layer_us: 0.941
    expert_read_efficiency: 1.012
    kv_read_efficiency: 1.109
    layer_us: 0.925
    link_efficiency: 1.327
    matmul_efficiency: 1.414
    narrow_kv_speedup: 0.6664
    weight_read_efficiency: 1.329
  hopper+8bit:
    expert_efficiency: 1.028
    expert_layer_us: 0.8942
    quantize_us: 0.977
    weight_read_efficiency: 0.9536
  hopper+widened:
    expert_efficiency: 0.9497
    expert_layer_us: 1.064
    weight_read_efficiency: 1.006
  pcie:
    all_reduce_us: 1.014
    link_efficiency: 0.2668
  sglang:
    activation_passes: 1.061
    all_reduce_us: 0.7141
    expert_efficiency: 0.6836
    expert_layer_us: 0.9426
    front_end_token_us: 1.144
    front_end_us: 1.104
    kv_read_efficiency: 0.8359
    launch_us: 0.7615
    layer_us: 0.9047
    matmul_efficiency: 0.8919
  trtllm:
    activation_passes: 0.8547
    all_reduce_us: 0.7704
    front_end_token_us: 0.8555
    front_end_us: 0.9581
    kv_read_efficiency: 1.131
    launch_us: 1.01
    layer_us: 0.727
    matmul_efficiency: 1.628
  widened:
    expert_efficiency: 0.811
    expert_layer_us: 0.9449
    expert_read_efficiency: 1.041
    weight_read_efficiency: 1.003
expected_error_pct:
  measured: {ttft: 15, tpot: 8, e2e: 8}
  near: {ttft: 16, tpot: 10, e2e: 10}
  extrapolated: {ttft: 30, tpot: 11, e2e: 12}
measured:
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 18, tpot: 8, e2e: 9}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: trtllm
    error_pct: {ttft: 25, tpot: 14, e2e: 13}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: trtllm
    error_pct: {ttft: 26, tpot: 20, e2e: 20}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 16, tpot: 7, e2e: 7}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 31, tpot: 6, e2e: 6}
  - model: Llama-2-70b-hf
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 25, tpot: 2, e2e: 3}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: mi355x
    generation: cdna4
    kernels: vllm
    error_pct: {ttft: 19, tpot: 6, e2e: 6}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: vllm
    error_pct: {ttft: 25, tpot: 19, e2e: 20}
  - model: Llama-3.3-70B-Instruct
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: fp8
    gpu: mi300x
    generation: cdna3
    kernels: vllm
    error_pct: {ttft: 18, tpot: 7, e2e: 8}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: mi300x
    generation: cdna3
    kernels: sglang
    error_pct: {ttft: 6, tpot: 7, e2e: 7}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: mi355x
    generation: cdna4
    kernels: sglang
    error_pct: {ttft: 92, tpot: 4, e2e: 4}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: sglang
    error_pct: {ttft: 26, tpot: 18, e2e: 18}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: fp8
    gpu: b200
    generation: blackwell
    kernels: sglang
    error_pct: {ttft: 67, tpot: 29, e2e: 27}
  - model: DeepSeek-R1
    shape: 61x7168 a128/128 m18432 e8/256x2048
    kind: moe+mla
    weights: nvfp4
    gpu: b200
    generation: blackwell
    kernels: sglang
    error_pct: {ttft: 75, tpot: 23, e2e: 18}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: mi355x
    generation: cdna4
    kernels: vllm
    error_pct: {ttft: 41, tpot: 9, e2e: 9}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 12, tpot: 13, e2e: 13}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: mi300x
    generation: cdna3
    kernels: vllm
    error_pct: {ttft: 38, tpot: 11, e2e: 10}
  - model: gpt-oss-120b
    shape: 36x2880 a64/8 m0 e4/128x2880
    kind: moe
    weights: mxfp4
    gpu: b200
    generation: blackwell
    kernels: vllm
    error_pct: {ttft: 16, tpot: 8, e2e: 8}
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
    error_pct: {ttft: 13, tpot: 10, e2e: 9}
  - model: MiniMax-M2.5
    shape: 62x3072 a48/8 m0 e8/256x1536
    kind: moe
    weights: fp8
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 11, tpot: 14, e2e: 14}
  - model: Llama-2-7b-hf
    shape: 32x4096 a32/32 m11008
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 19, tpot: 8, e2e: 8}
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
    error_pct: {ttft: 10, tpot: 7, e2e: 9}
  - model: Llama-3.1-8B-Instruct
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 13, tpot: 6, e2e: 7}
  - model: Llama-3.1-8B-Instruct
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
    error_pct: {ttft: 8, tpot: 7, e2e: 7}
  - model: CodeLlama-34b-Instruct-hf
    shape: 48x8192 a64/8 m22016
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
    error_pct: {ttft: 3, tpot: 9, e2e: 9}
  - model: Llama-2-70b-hf
    shape: 80x8192 a64/8 m28672
    kind: dense
    weights: bf16
    gpu: a100
    generation: ampere
    kernels: vllm
    error_pct: {ttft: 14, tpot: 10, e2e: 10}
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
    error_pct: {ttft: 13, tpot: 6, e2e: 6}
  - model: Qwen2.5-7B-Instruct
    shape: 28x3584 a28/4 m18944
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 7, tpot: 10, e2e: 10}
  - model: Yi-34B
    shape: 60x7168 a56/8 m20480
    kind: dense
    weights: bf16
    gpu: h100
    generation: hopper
    kernels: vllm
    error_pct: {ttft: 5, tpot: 2, e2e: 2}
  - model: Llama-3.1-8B
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: rtx-4090
    generation: gddr
    kernels: vllm
    error_pct: {ttft: 19, tpot: 15, e2e: 18}
  - model: Llama-3.1-8B
    shape: 32x4096 a32/8 m14336
    kind: dense
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
  - model: Qwen3-30B-A3B-Instruct-2507
    shape: 48x2048 a32/4 m0 e8/128x768
    kind: moe
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
    error_pct: {ttft: 24, tpot: 1, e2e: 2}
  - model: Qwen3-32B
    shape: 64x5120 a64/8 m25600
    kind: dense
    weights: bf16
    gpu: rtx-pro-6000
    generation: gddr
    kernels: vllm
    error_pct: {ttft: 12, tpot: 10, e2e: 11}
