apiVersion: apps/v1
kind: Deployment
metadata: {name: desk}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: desk}
  template:
    metadata:
      labels: {app.kubernetes.io/component: desk}
    spec:
      containers:
        - name: patsift
          args: [serve, --host, 0.0.0.0, --no-download]
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          env:
            - name: PATSIFT_ELASTICSEARCH_URL
              valueFrom: {secretKeyRef: {name: patsift, key: elasticsearch-url}}
            - name: PATSIFT_DESK_PASSWORD
              valueFrom: {secretKeyRef: {name: patsift, key: desk-password}}
            - name: OMP_NUM_THREADS # torch would start a thread for each of the node's cores.
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
          ports: [{name: http, containerPort: 8750}]
---
apiVersion: v1
kind: Service
metadata: {name: desk}
spec:
  selector: {app.kubernetes.io/component: desk}
  ports: [{name: http, port: 8750, targetPort: http}]
