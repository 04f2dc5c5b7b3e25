/** The real chart's values that the stand-in acts on, with the same defaults. */
export function values(appVersion: string): string {
  return `replicaCount: 2
image:
  repository: public.ecr.aws/eks/aws-load-balancer-controller
  tag: ${appVersion}
nameOverride: ""
fullnameOverride: ""
serviceAccount:
  create: true
  annotations: {}
  name:
resources: {}
priorityClassName: system-cluster-critical
terminationGracePeriodSeconds: 10
nodeSelector: {}
tolerations: []
affinity: {}
configureDefaultAffinity: true
topologySpreadConstraints: []
updateStrategy: {}
podAnnotations: {}
podLabels: {}
additionalLabels: {}
podDisruptionBudget: {}
clusterName:
region:
vpcId:
ingressClass: alb
createIngressClassResource: true
ingressClassConfig:
  default: false
ingressClassParams:
  create: true
  name:
  spec: {}
defaultTargetType: instance
defaultTags: {}
keepTLSSecret: false
enableServiceMutatorWebhook: true
serviceMutatorWebhookConfig:
  failurePolicy: Fail
  operations: [CREATE]
podMutatorWebhookConfig:
  failurePolicy: Ignore
webhookConfig:
  disableIngressValidation:
  ingressValdationFailurePolicy: Fail
`;
}
