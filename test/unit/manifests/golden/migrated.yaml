# One of each kind that migrate rewrites.
apiVersion: networking.k8s.io/v1 # the later beta
kind: Ingress
metadata:
  name: shop
  # chosen long ago
spec:
  ingressClassName: nginx
  # when nothing matches
  defaultBackend:
    service: # the storefront
      name: web
      port:
        number: 80
    # plain HTTP
  rules:
  - host: shop.example.com
    http:
      paths:
      - backend: &api
          service:
            name: api
            port:
              name: http
        path: /api # the API
        pathType: ImplementationSpecific

      - path: /v1
        pathType: Exact
        backend: *api
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
      version: "1.30"
  # from the outage
  template:
    metadata:
      labels: {app: web, version: "1.30"}
    spec:
      containers: [{name: web, image: "example.com/web:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector:
    matchLabels:
      app: agent
  template:
    metadata:
      labels: {app: agent}
    spec:
      containers:
        - name: agent
          image: example.com/agent:1
          args:
            - |
              one
              two
  updateStrategy:
    type: OnDelete

  # trailing words
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "example.com/db:1"}]}
  updateStrategy:
    type: OnDelete
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: # of the request
          type: Utilization
          averageUtilization: 70
    - type: Pods
      pods: {metric: {name: qps}, target: {type: AverageValue, averageValue: 1k}}
    - type: Object
      object:
        describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop}
        metric:
          name: hits
        target:
          type: Value
          value: 10
    - type: External
      external:
        metric:
          name: queue
          selector:
            matchLabels:
              queue: orders
        # only this one
        target:
          type: Value
          value: "30"
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: none}
spec:
  minAvailable: 1
---
apiVersion: "batch/v1"
kind: CronJob
metadata: {name: report}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: report, image: "example.com/report:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.com
    sideEffects: None
    clientConfig: {service: {namespace: default, name: guard}}
    failurePolicy: Ignore
    matchPolicy: Exact
    timeoutSeconds: 30
    admissionReviewVersions:
      - v1beta1
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: batch}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 5, limitResponse: {type: Reject}}
