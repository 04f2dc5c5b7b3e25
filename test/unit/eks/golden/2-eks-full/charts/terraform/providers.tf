provider "aws" {
  region = "ap-southeast-1"
}

data "aws_eks_cluster" "main" {
  name = "prod"
}

# Tokens last 15 minutes, so each is generated when it is needed and none is stored.
provider "helm" {
  kubernetes = {
    host                   = data.aws_eks_cluster.main.endpoint
    cluster_ca_certificate = base64decode(data.aws_eks_cluster.main.certificate_authority[0].data)
    exec = {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "aws"
      args = [
        "eks",
        "get-token",
        "--cluster-name",
        "prod",
        "--region",
        "ap-southeast-1",
        "--output",
        "json",
      ]
    }
  }
}
