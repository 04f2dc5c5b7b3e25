resource "aws_iam_role" "pool_general_72b4bfaf" {
  name = "shop-pool-general-72b4bfaf-4f5f07db"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect = "Allow"
        Action = "sts:AssumeRole"
        Principal = {
          Service = "ec2.amazonaws.com"
        }
      },
    ]
  })

  tags = {
    "slipway.dev/address" = "aws_iam_role.pool_general_72b4bfaf"
  }
}

resource "aws_iam_role_policy_attachment" "pool_general_72b4bfaf_AmazonEKSWorkerNodePolicy" {
  role       = aws_iam_role.pool_general_72b4bfaf.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "aws_iam_role_policy_attachment" "pool_general_72b4bfaf_AmazonEC2ContainerRegistryPullOnly" {
  role       = aws_iam_role.pool_general_72b4bfaf.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
}

resource "aws_iam_role_policy_attachment" "pool_general_72b4bfaf_AmazonEKS_CNI_Policy" {
  role       = aws_iam_role.pool_general_72b4bfaf.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
}

resource "aws_launch_template" "general_72b4bfaf" {
  name                   = "shop_general_72b4bfaf"
  update_default_version = true

  # EKS omits the cluster security group when any group is set. Nodes need it for egress, and the
  # control plane to reach webhooks.
  vpc_security_group_ids = [aws_eks_cluster.main.vpc_config[0].cluster_security_group_id]

  block_device_mappings {
    device_name = "/dev/xvda"

    ebs {
      volume_size           = 20
      volume_type           = "gp3"
      encrypted             = true
      delete_on_termination = true
    }
  }

  metadata_options {
    http_endpoint = "enabled"
    http_tokens   = "required"

    # Keeps pods from reading the node role's credentials.
    http_put_response_hop_limit = 1
  }

  tag_specifications {
    resource_type = "instance"

    tags = merge(local.tags, {
      Name               = "shop-general"
      "slipway.dev/pool" = "general"
    })
  }

  tag_specifications {
    resource_type = "volume"

    tags = merge(local.tags, {
      Name               = "shop-general"
      "slipway.dev/pool" = "general"
    })
  }

  tag_specifications {
    resource_type = "network-interface"

    tags = merge(local.tags, {
      Name               = "shop-general"
      "slipway.dev/pool" = "general"
    })
  }

  tags = {
    "slipway.dev/address" = "aws_launch_template.general_72b4bfaf"
  }
}

resource "aws_eks_node_group" "general_72b4bfaf" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "general_72b4bfaf"
  node_role_arn   = aws_iam_role.pool_general_72b4bfaf.arn
  subnet_ids      = [aws_subnet.private_1.id, aws_subnet.private_2.id]
  instance_types  = ["t3.medium"]
  capacity_type   = "ON_DEMAND"
  ami_type        = "AL2023_x86_64_STANDARD"
  version         = "1.36"

  labels = {
    "slipway.dev/pool"    = "general"
    "slipway.dev/pool-id" = "general_72b4bfaf"
  }

  launch_template {
    id      = aws_launch_template.general_72b4bfaf.id
    version = aws_launch_template.general_72b4bfaf.latest_version
  }

  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 4
  }

  update_config {
    max_unavailable_percentage = 33
  }

  timeouts {
    # During an update, EKS allows each node 15 minutes to drain.
    update = "140m"
  }

  tags = {
    "slipway.dev/pool"    = "general"
    "slipway.dev/address" = "aws_eks_node_group.general_72b4bfaf"
  }

  lifecycle {
    # The live size belongs to the autoscaler.
    ignore_changes = [scaling_config[0].desired_size]
  }

  # A node becomes Ready only with its IAM policies, a CNI and a route to the internet.
  depends_on = [
    aws_iam_role_policy_attachment.pool_general_72b4bfaf_AmazonEKSWorkerNodePolicy,
    aws_iam_role_policy_attachment.pool_general_72b4bfaf_AmazonEC2ContainerRegistryPullOnly,
    aws_iam_role_policy_attachment.pool_general_72b4bfaf_AmazonEKS_CNI_Policy,
    aws_eks_addon.vpc_cni,
    aws_eks_addon.kube_proxy,
    aws_eks_addon.eks_pod_identity_agent,
    aws_route_table_association.private_1,
    aws_route.private_1_default,
    aws_route_table_association.private_2,
    aws_route.private_2_default,
  ]
}
