resource "aws_iam_role" "cluster" {
  name = "shop-cluster-b16dedc4"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect = "Allow"
        Action = "sts:AssumeRole"
        Principal = {
          Service = "eks.amazonaws.com"
        }
      },
    ]
  })

  tags = {
    "slipway.dev/address" = "aws_iam_role.cluster"
  }
}

resource "aws_iam_role_policy_attachment" "cluster_AmazonEKSClusterPolicy" {
  role       = aws_iam_role.cluster.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
}

# If EKS created this log group, it would have no retention and would outlive the cluster.
resource "aws_cloudwatch_log_group" "cluster" {
  name              = "/aws/eks/shop/cluster"
  retention_in_days = 90

  tags = {
    "slipway.dev/address" = "aws_cloudwatch_log_group.cluster"
  }
}

resource "aws_eks_cluster" "main" {
  name                      = "shop"
  version                   = "1.36"
  role_arn                  = aws_iam_role.cluster.arn
  enabled_cluster_log_types = ["audit", "authenticator"]
  deletion_protection       = false

  # The CNI, kube-proxy and CoreDNS come as EKS add-ons instead.
  bootstrap_self_managed_addons = false

  access_config {
    authentication_mode = "API"

    # Every admin is named in access.tf.
    bootstrap_cluster_creator_admin_permissions = false
  }

  vpc_config {
    subnet_ids = [aws_subnet.private_1.id, aws_subnet.private_2.id]

    # Nodes use the private endpoint, so public_access_cidrs need not list the NAT gateways.
    endpoint_private_access = true

    endpoint_public_access = true
    public_access_cidrs    = ["203.0.113.7/32"]
  }

  tags = {
    "slipway.dev/address" = "aws_eks_cluster.main"
  }

  lifecycle {
    # EKS never reports these two, so after an import they would replace the cluster.
    ignore_changes = [
      bootstrap_self_managed_addons,
      access_config[0].bootstrap_cluster_creator_admin_permissions,
    ]
  }

  # Without its policy, EKS could not delete the cluster's network interfaces and security group.
  depends_on = [
    aws_iam_role_policy_attachment.cluster_AmazonEKSClusterPolicy,
    aws_cloudwatch_log_group.cluster,
  ]
}
