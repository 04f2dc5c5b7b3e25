slipway: 1
name: real
kubernetes: "1.34"
eks:
  region: eu-west-1
  accountId: "111122223333"
  state: { bucket: acme-state }
  network:
    vpcId: vpc-0123456789abcdef0
    publicSubnets: [subnet-0aaaaaaaaaaaaaaa1, subnet-0aaaaaaaaaaaaaaa2]
    privateSubnets: [subnet-0bbbbbbbbbbbbbbb1, subnet-0bbbbbbbbbbbbbbb2]
  endpoint: { publicCidrs: [203.0.113.7/32] }
  permissionsBoundary: "arn:aws:iam::111122223333:policy/boundary"
  access: [{ principal: "arn:aws:iam::111122223333:role/oncall", policy: cluster-admin }]
  pools:
    general: { instanceTypes: [t3.medium], size: { min: 2, max: 4 }, securityGroups: [sg-0123456789abcdef0] }
charts:
  private: { repository: "${CHART_REPOSITORY}", chart: private, version: 1.0.0 }
apps:
  web:
    image: example/web:1
    port: 8080
    envFrom: [web-secrets]
    env: { TOKEN: "${secret:REHEARSAL_TOKEN}" }
    routes:
      - host: shop.example.com
        tls: { certificateArn: "arn:aws:acm:eu-west-1:111122223333:certificate/0f1e2d3c-0000-4000-8000-000000000000" }
      - { host: www.example.org, tls: auto, group: other }
manifests: [./fragile.yaml]
