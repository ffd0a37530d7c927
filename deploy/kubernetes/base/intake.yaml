apiVersion: apps/v1
kind: Deployment
metadata: {name: intake}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: intake}
  template:
    metadata:
      labels: {app.kubernetes.io/component: intake}
    spec:
      containers:
        - name: patsift
          args: [intake, --wait]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          env:
            - name: PATSIFT_BROKER_URL
              valueFrom: {secretKeyRef: {name: patsift, key: broker-url}}
