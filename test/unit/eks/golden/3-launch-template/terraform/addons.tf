data "aws_eks_addon_version" "vpc_cni" {
  addon_name         = "vpc-cni"
  kubernetes_version = "1.32"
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
  kubernetes_version = "1.32"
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
  kubernetes_version = "1.32"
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
  kubernetes_version = "1.32"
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
  depends_on = [aws_eks_node_group.current_f19a551b, aws_eks_node_group.legacy_ac8eed6e]
}
