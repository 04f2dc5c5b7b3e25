data "aws_eks_addon_version" "vpc_cni" {
  addon_name         = "vpc-cni"
  kubernetes_version = "1.35"
}

resource "aws_eks_addon" "vpc_cni" {
  cluster_name                = aws_eks_cluster.main.name
  addon_name                  = "vpc-cni"
  addon_version               = data.aws_eks_addon_version.vpc_cni.version
  resolve_conflicts_on_create = "OVERWRITE"

  # A manual edit of the add-on's objects would otherwise block the update.
  resolve_conflicts_on_update = "OVERWRITE"

  tags = {
    "slipway.dev/address" = "aws_eks_addon.vpc_cni"
  }
}

data "aws_eks_addon_version" "kube_proxy" {
  addon_name         = "kube-proxy"
  kubernetes_version = "1.35"
}

resource "aws_eks_addon" "kube_proxy" {
  cluster_name                = aws_eks_cluster.main.name
  addon_name                  = "kube-proxy"
  addon_version               = data.aws_eks_addon_version.kube_proxy.version
  resolve_conflicts_on_create = "OVERWRITE"

  # A manual edit of the add-on's objects would otherwise block the update.
  resolve_conflicts_on_update = "OVERWRITE"

  tags = {
    "slipway.dev/address" = "aws_eks_addon.kube_proxy"
  }
}

data "aws_eks_addon_version" "eks_pod_identity_agent" {
  addon_name         = "eks-pod-identity-agent"
  kubernetes_version = "1.35"
}

resource "aws_eks_addon" "eks_pod_identity_agent" {
  cluster_name                = aws_eks_cluster.main.name
  addon_name                  = "eks-pod-identity-agent"
  addon_version               = data.aws_eks_addon_version.eks_pod_identity_agent.version
  resolve_conflicts_on_create = "OVERWRITE"

  # A manual edit of the add-on's objects would otherwise block the update.
  resolve_conflicts_on_update = "OVERWRITE"

  tags = {
    "slipway.dev/address" = "aws_eks_addon.eks_pod_identity_agent"
  }
}

data "aws_eks_addon_version" "coredns" {
  addon_name         = "coredns"
  kubernetes_version = "1.35"
}

resource "aws_eks_addon" "coredns" {
  cluster_name                = aws_eks_cluster.main.name
  addon_name                  = "coredns"
  addon_version               = data.aws_eks_addon_version.coredns.version
  resolve_conflicts_on_create = "OVERWRITE"

  # A manual edit of the add-on's objects would otherwise block the update.
  resolve_conflicts_on_update = "OVERWRITE"

  tags = {
    "slipway.dev/address" = "aws_eks_addon.coredns"
  }

  # The add-on becomes ACTIVE only when its pods run.
  depends_on = [
    aws_autoscaling_group.batch_dbf37417,
    aws_eks_node_group.edge_ee955c7d,
    aws_eks_node_group.general_930b5580,
  ]
}

data "aws_eks_addon_version" "aws_ebs_csi_driver" {
  addon_name         = "aws-ebs-csi-driver"
  kubernetes_version = "1.35"
}

resource "aws_iam_role" "addon_aws_ebs_csi_driver" {
  name = "prod-addon-aws-ebs-csi-driver-c76e9573"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect = "Allow"
        Action = ["sts:AssumeRole", "sts:TagSession"]
        Principal = {
          Service = "pods.eks.amazonaws.com"
        }
      },
    ]
  })

  tags = {
    "slipway.dev/address" = "aws_iam_role.addon_aws_ebs_csi_driver"
  }
}

resource "aws_iam_role_policy_attachment" "addon_aws_ebs_csi_driver_AmazonEBSCSIDriverPolicy" {
  role       = aws_iam_role.addon_aws_ebs_csi_driver.name
  policy_arn = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"
}

resource "aws_eks_addon" "aws_ebs_csi_driver" {
  cluster_name                = aws_eks_cluster.main.name
  addon_name                  = "aws-ebs-csi-driver"
  addon_version               = data.aws_eks_addon_version.aws_ebs_csi_driver.version
  resolve_conflicts_on_create = "OVERWRITE"

  # A manual edit of the add-on's objects would otherwise block the update.
  resolve_conflicts_on_update = "OVERWRITE"

  pod_identity_association {
    service_account = "ebs-csi-controller-sa"
    role_arn        = aws_iam_role.addon_aws_ebs_csi_driver.arn
  }

  tags = {
    "slipway.dev/address" = "aws_eks_addon.aws_ebs_csi_driver"
  }

  # The add-on becomes ACTIVE only when its pods run.
  depends_on = [
    aws_autoscaling_group.batch_dbf37417,
    aws_eks_node_group.edge_ee955c7d,
    aws_eks_node_group.general_930b5580,
    aws_iam_role_policy_attachment.addon_aws_ebs_csi_driver_AmazonEBSCSIDriverPolicy,
  ]
}
