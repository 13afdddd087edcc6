# loadline serve in the place of a vLLM pod: the same port, routes and metrics, and no GPU.
# Set the image to one made from deploy/Dockerfile. Each pod is one simulated replica.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: loadline-serve
spec:
  replicas: 1
  selector:
    matchLabels: {app: loadline-serve}
  template:
    metadata:
      labels: {app: loadline-serve}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: loadline:dev
          command: [loadline, serve, --model, llama-3.1-8b, --gpu, h100, --listen, ":8000"]
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /health, port: http}
          # No CPU limit: throttling would show as slow tokens.
          resources:
            requests: {cpu: "1", memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: loadline-serve
spec:
  selector: {app: loadline-serve}
  ports:
    - {name: http, port: 8000, targetPort: http}
