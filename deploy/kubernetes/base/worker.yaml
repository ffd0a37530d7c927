apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  # No count of replicas: each apply would undo the autoscaler's.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1} # A surge would wait for a spare GPU.
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: patsift
          args: [worker, --wait, --no-download]
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
          env:
            - name: PATSIFT_BROKER_URL
              valueFrom: {secretKeyRef: {name: patsift, key: broker-url}}
            - name: PATSIFT_ELASTICSEARCH_URL
              valueFrom: {secretKeyRef: {name: patsift, key: elasticsearch-url}}
            - name: OMP_NUM_THREADS # torch would start a thread for each of the node's cores.
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
