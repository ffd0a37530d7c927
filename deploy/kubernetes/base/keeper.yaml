apiVersion: apps/v1
kind: Deployment
metadata: {name: keeper}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: keeper}
  template:
    metadata:
      labels: {app.kubernetes.io/component: keeper}
    spec:
      containers:
        - name: patsift
          args: [keeper, --wait]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          env:
            - name: PATSIFT_ELASTICSEARCH_URL
              valueFrom: {secretKeyRef: {name: patsift, key: elasticsearch-url}}
