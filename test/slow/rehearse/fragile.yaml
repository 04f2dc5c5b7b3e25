apiVersion: apps/v1
kind: Deployment
metadata: { name: fragile }
spec:
  replicas: 1
  selector: { matchLabels: { app: fragile } }
  template:
    metadata: { labels: { app: fragile } }
    spec:
      containers:
        - name: app
          image: example/fragile:1
          ports: [{ containerPort: 8080 }]
          env: [{ name: PASSWORD, valueFrom: { secretKeyRef: { name: database, key: password } } }]
---
apiVersion: v1
kind: Service
metadata: { name: fragile }
spec: { selector: { app: fragile }, ports: [{ port: 80, targetPort: 8080 }] }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: fragile
  annotations:
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: fragile, port: { number: 80 } } } }] }
