# Manifests in llm-d's manner, for its router v0.9.0. loadline wrote them, and has started no engine with them.
# They need the InferencePool CRD, LeaderWorkerSet where a replica spans nodes, and a Gateway whose HTTPRoute points to the InferencePool.
# Pin each image to a release. A gated model needs a Secret hf-token with the key HF_TOKEN.
# The loadline/ annotations hold what was simulated and a manifest cannot say. Only loadline reads them.
# Each model has an InferencePool and a router of its own. The Gateway must choose among them by the model in a request's body.
#
# Pool "chat": 1 × 1 h100, for vLLM, as of late 2026.
#   - Put each adapter in /adapters/NAME on every node.
#
# Pool "code": 1 × 1 h100, for SGLang, as of late 2026.
#
# llm-d's router has no exact counterpart of the one that was simulated. They differ in: policy.
#
# The nodes were simulated, and are not created here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llama-3-1-8b-chat
  annotations:
    loadline/assumed: |
      scaling.down: "true"
      scaling.down_window: 5m
      scaling.interval: 15s
      scaling.max: "1"
      scaling.min: "1"
      scaling.signal: concurrency
      scaling.startup: 1m30s
      scaling.target: "8"
      served_model_name: llama-3.1-8b
    loadline/pool: chat
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: llama-3-1-8b-chat
  template:
    metadata:
      labels:
        app: llama-3-1-8b
        app.kubernetes.io/name: llama-3-1-8b-chat
        llm-d.ai/engine-type: vllm
        llm-d.ai/role: both
    spec:
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
      containers:
        - name: engine
          image: vllm/vllm-openai:latest
          command:
            - bash
            - -c
          args:
            - exec vllm serve meta-llama/Llama-3.1-8B --enable-lora --max-loras 2 --max-cpu-loras 2 --max-lora-rank 16 --lora-modules tuned-1=/adapters/tuned-1 tuned-2=/adapters/tuned-2 tuned-3=/adapters/tuned-3 --served-model-name llama-3.1-8b --host 0.0.0.0 --port 8000
          env:
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef:
                  name: hf-token
                  key: HF_TOKEN
                  optional: true
          ports:
            - containerPort: 8000
          resources:
            limits:
              nvidia.com/gpu: "1"
          readinessProbe:
            httpGet:
              path: /health
              port: 8000
          volumeMounts:
            - name: shared-memory
              mountPath: /dev/shm
      volumes:
        - name: shared-memory
          emptyDir:
            medium: Memory
---
apiVersion: inference.networking.k8s.io/v1
kind: InferencePool
metadata:
  name: llama-3-1-8b
  annotations:
    loadline/assumed: |
      nodes: '{h100: {count: 1}}'
spec:
  selector:
    matchLabels:
      app: llama-3-1-8b
  targetPorts:
    - number: 8000
  endpointPickerRef:
    kind: Service
    name: llama-3-1-8b-router
    port:
      number: 9002
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: llama-3-1-8b-router
  annotations:
    loadline/config-sha256: e599b937add789d25a9b76645ae1d74983f1fcae9fcb2e89080c82251baf199c
    loadline/simulated-router: |
      policy: round-robin
data:
  epp-config.yaml: |
    apiVersion: llm-d.ai/v1alpha1
    kind: EndpointPickerConfig
    plugins:
      - type: decode-filter
      - type: active-request-scorer
      - type: max-score-picker
      - type: single-profile-handler
    schedulingProfiles:
      - name: default
        plugins:
          - pluginRef: decode-filter
          - pluginRef: active-request-scorer
            weight: 1
          - pluginRef: max-score-picker
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llama-3-1-8b-router
spec:
  replicas: 1
  selector:
    matchLabels:
      app: llama-3-1-8b-router
  template:
    metadata:
      labels:
        app: llama-3-1-8b-router
    spec:
      serviceAccountName: llama-3-1-8b-router
      containers:
        - name: router
          image: ghcr.io/llm-d/llm-d-router-endpoint-picker:v0.9.0
          args:
            - --pool-name=llama-3-1-8b
            - --pool-namespace=$(NAMESPACE)
            - --grpc-port=9002
            - --config-file=/etc/epp/epp-config.yaml
            - --refresh-metrics-interval=50ms
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - containerPort: 9002
          volumeMounts:
            - name: config
              mountPath: /etc/epp
      volumes:
        - name: config
          configMap:
            name: llama-3-1-8b-router
---
apiVersion: v1
kind: Service
metadata:
  name: llama-3-1-8b-router
spec:
  selector:
    app: llama-3-1-8b-router
  ports:
    - name: grpc
      port: 9002
      appProtocol: http2
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: llama-3-1-8b-router
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: llama-3-1-8b-router
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [inference.networking.k8s.io]
    resources: [inferencepools]
    verbs: [get, list, watch]
  - apiGroups: [llm-d.ai, inference.networking.x-k8s.io]
    resources: [inferenceobjectives, inferencemodelrewrites]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: llama-3-1-8b-router
subjects:
  - kind: ServiceAccount
    name: llama-3-1-8b-router
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: llama-3-1-8b-router
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qwen3-14b-code
  annotations:
    loadline/assumed: |
      served_model_name: qwen3-14b
    loadline/pool: code
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: qwen3-14b-code
  template:
    metadata:
      labels:
        app: qwen3-14b
        app.kubernetes.io/name: qwen3-14b-code
        llm-d.ai/engine-type: sglang
        llm-d.ai/role: both
    spec:
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
      containers:
        - name: engine
          image: lmsysorg/sglang:latest
          command:
            - bash
            - -c
          args:
            - exec python3 -m sglang.launch_server --model-path Qwen/Qwen3-14B --max-running-requests 3087 --chunked-prefill-size 8192 --served-model-name qwen3-14b --host 0.0.0.0 --port 8000
          env:
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef:
                  name: hf-token
                  key: HF_TOKEN
                  optional: true
          ports:
            - containerPort: 8000
          resources:
            limits:
              nvidia.com/gpu: "1"
          readinessProbe:
            httpGet:
              path: /health
              port: 8000
          volumeMounts:
            - name: shared-memory
              mountPath: /dev/shm
      volumes:
        - name: shared-memory
          emptyDir:
            medium: Memory
---
apiVersion: inference.networking.k8s.io/v1
kind: InferencePool
metadata:
  name: qwen3-14b
  annotations:
    loadline/assumed: |
      nodes: '{h100: {count: 1}}'
spec:
  selector:
    matchLabels:
      app: qwen3-14b
  targetPorts:
    - number: 8000
  endpointPickerRef:
    kind: Service
    name: qwen3-14b-router
    port:
      number: 9002
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: qwen3-14b-router
  annotations:
    loadline/config-sha256: e599b937add789d25a9b76645ae1d74983f1fcae9fcb2e89080c82251baf199c
    loadline/simulated-router: |
      policy: round-robin
data:
  epp-config.yaml: |
    apiVersion: llm-d.ai/v1alpha1
    kind: EndpointPickerConfig
    plugins:
      - type: decode-filter
      - type: active-request-scorer
      - type: max-score-picker
      - type: single-profile-handler
    schedulingProfiles:
      - name: default
        plugins:
          - pluginRef: decode-filter
          - pluginRef: active-request-scorer
            weight: 1
          - pluginRef: max-score-picker
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qwen3-14b-router
spec:
  replicas: 1
  selector:
    matchLabels:
      app: qwen3-14b-router
  template:
    metadata:
      labels:
        app: qwen3-14b-router
    spec:
      serviceAccountName: qwen3-14b-router
      containers:
        - name: router
          image: ghcr.io/llm-d/llm-d-router-endpoint-picker:v0.9.0
          args:
            - --pool-name=qwen3-14b
            - --pool-namespace=$(NAMESPACE)
            - --grpc-port=9002
            - --config-file=/etc/epp/epp-config.yaml
            - --refresh-metrics-interval=50ms
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - containerPort: 9002
          volumeMounts:
            - name: config
              mountPath: /etc/epp
      volumes:
        - name: config
          configMap:
            name: qwen3-14b-router
---
apiVersion: v1
kind: Service
metadata:
  name: qwen3-14b-router
spec:
  selector:
    app: qwen3-14b-router
  ports:
    - name: grpc
      port: 9002
      appProtocol: http2
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: qwen3-14b-router
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: qwen3-14b-router
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [inference.networking.k8s.io]
    resources: [inferencepools]
    verbs: [get, list, watch]
  - apiGroups: [llm-d.ai, inference.networking.x-k8s.io]
    resources: [inferenceobjectives, inferencemodelrewrites]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: qwen3-14b-router
subjects:
  - kind: ServiceAccount
    name: qwen3-14b-router
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: qwen3-14b-router
