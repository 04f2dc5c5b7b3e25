# What staging and production share. Each of them extends this file, and gives its own name, zone and hosts.
slipway: 1
kubernetes: "1.36"
tags: {team: platform}

eks:
  region: eu-west-1
  state: {bucket: example-platform-state}
  endpoint:
    publicCidrs: ["${ADMIN_CIDR:-203.0.113.0/24}"]
  terraform: ./terraform
  autoscaler: true
  pools:
    general:
      instanceTypes: [m7i.large]
      size: {min: 2, max: 6}
    jobs:
      instanceTypes: [c7i.xlarge, c6i.xlarge]
      capacity: spot
      size: {min: 0, max: 10}
      taints: [{key: jobs, effect: NoSchedule}]

ingress:
  alb:
    values: {logLevel: error}

charts:
  # A placeholder for Argo CD or Flux: installed once, and then left to manage itself.
  gitops:
    chart: ./charts/agent
    namespace: gitops
    bootstrap: true
  alerts:
    chart: ./charts/agent
    namespace: monitoring
    after: [gitops]
    timeout: 5m
    valuesFiles: [./values/alerts.yaml]
    values:
      settings: {topic: "${output:alerts_topic_arn}"}

apps:
  api:
    namespace: shop
    image: ghcr.io/example/api:1.4
    port: 8080
    health: /healthz
    env:
      DATABASE_GROUP: ${output:database_security_group_id}
      DATABASE_PASSWORD: ${secret:DATABASE_PASSWORD}

patches:
  "aws_eks_node_group.general*": {node_repair_config: {enabled: true}}
  "Deployment/shop/api": {spec: {revisionHistoryLimit: 3}}
