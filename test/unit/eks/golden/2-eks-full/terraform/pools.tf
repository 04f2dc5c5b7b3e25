resource "aws_iam_role" "pool_batch_dbf37417" {
  name = "prod-pool-batch-dbf37417-a5a88715"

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
    "slipway.dev/address" = "aws_iam_role.pool_batch_dbf37417"
  }
}

resource "aws_iam_role_policy_attachment" "pool_batch_dbf37417_AmazonEKSWorkerNodePolicy" {
  role       = aws_iam_role.pool_batch_dbf37417.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "aws_iam_role_policy_attachment" "pool_batch_dbf37417_AmazonEC2ContainerRegistryPullOnly" {
  role       = aws_iam_role.pool_batch_dbf37417.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
}

resource "aws_iam_role_policy_attachment" "pool_batch_dbf37417_AmazonEKS_CNI_Policy" {
  role       = aws_iam_role.pool_batch_dbf37417.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
}

resource "aws_iam_instance_profile" "pool_batch_dbf37417" {
  name = "prod-pool-batch-dbf37417-a5a88715"
  role = aws_iam_role.pool_batch_dbf37417.name

  tags = {
    "slipway.dev/address" = "aws_iam_instance_profile.pool_batch_dbf37417"
  }
}

# EKS creates an access entry automatically only for a managed node group.
resource "aws_eks_access_entry" "pool_batch_dbf37417" {
  cluster_name  = aws_eks_cluster.main.name
  principal_arn = aws_iam_role.pool_batch_dbf37417.arn
  type          = "EC2_LINUX"

  tags = {
    "slipway.dev/address" = "aws_eks_access_entry.pool_batch_dbf37417"
  }
}

# Each new AMI in this parameter rolls the nodes.
data "aws_ssm_parameter" "batch_dbf37417" {
  name = "/aws/service/eks/optimized-ami/1.35/amazon-linux-2023/x86_64/standard/recommended/image_id"
}

resource "aws_launch_template" "batch_dbf37417" {
  name                   = "prod_batch_dbf37417"
  image_id               = data.aws_ssm_parameter.batch_dbf37417.insecure_value
  instance_type          = "c6i.xlarge"
  update_default_version = true

  # EKS omits the cluster security group when any group is set. Nodes need it for egress, and the
  # control plane to reach webhooks.
  vpc_security_group_ids = [aws_eks_cluster.main.vpc_config[0].cluster_security_group_id]

  user_data = base64encode(join("\n", [
    "MIME-Version: 1.0",
    "Content-Type: multipart/mixed; boundary=\"slipway-055539df\"",
    "",
    "--slipway-055539df",
    "Content-Type: application/node.eks.aws",
    "",
    "apiVersion: node.eks.aws/v1alpha1",
    "kind: NodeConfig",
    "spec:",
    "  cluster:",
    "    name: \"prod\"",
    "    apiServerEndpoint: ${aws_eks_cluster.main.endpoint}",
    "    certificateAuthority: ${aws_eks_cluster.main.certificate_authority[0].data}",
    "    cidr: ${aws_eks_cluster.main.kubernetes_network_config[0].service_ipv4_cidr}",
    "  kubelet:",
    "    flags:",
    "      - --node-labels=slipway.dev/pool=batch,slipway.dev/pool-id=batch_dbf37417",
    "",
    "--slipway-055539df--",
    "",
  ]))

  iam_instance_profile {
    arn = aws_iam_instance_profile.pool_batch_dbf37417.arn
  }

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
      Name                         = "prod-batch"
      "slipway.dev/pool"           = "batch"
      "kubernetes.io/cluster/prod" = "owned"
    })
  }

  tag_specifications {
    resource_type = "volume"

    tags = merge(local.tags, {
      Name               = "prod-batch"
      "slipway.dev/pool" = "batch"
    })
  }

  tag_specifications {
    resource_type = "network-interface"

    tags = merge(local.tags, {
      Name               = "prod-batch"
      "slipway.dev/pool" = "batch"
    })
  }

  tags = {
    "slipway.dev/address" = "aws_launch_template.batch_dbf37417"
  }
}

resource "aws_autoscaling_group" "batch_dbf37417" {
  name                = "prod_batch_dbf37417"
  vpc_zone_identifier = [aws_subnet.private_1.id, aws_subnet.private_2.id, aws_subnet.private_3.id]
  min_size            = 2
  desired_capacity    = 2
  max_size            = 2

  # Rebalancing would terminate instances without draining them.
  suspended_processes = ["AZRebalance"]

  launch_template {
    id      = aws_launch_template.batch_dbf37417.id
    version = aws_launch_template.batch_dbf37417.latest_version
  }

  # The provider's default tags do not reach a group. Instances get theirs from the launch template.
  tag {
    key                 = "team"
    value               = "platform"
    propagate_at_launch = false
  }

  tag {
    key                 = "cost-center"
    value               = "4410"
    propagate_at_launch = false
  }

  tag {
    key                 = "slipway.dev/pool"
    value               = "batch"
    propagate_at_launch = false
  }

  tag {
    key                 = "kubernetes.io/cluster/prod"
    value               = "owned"
    propagate_at_launch = false
  }

  tag {
    key                 = "slipway.dev/platform"
    value               = "prod"
    propagate_at_launch = false
  }

  tag {
    key                 = "slipway.dev/address"
    value               = "aws_autoscaling_group.batch_dbf37417"
    propagate_at_launch = false
  }

  lifecycle {
    # The live size belongs to the autoscaler.
    ignore_changes = [desired_capacity]
  }

  # A node becomes Ready only with its IAM policies, a CNI and a route to the internet.
  depends_on = [
    aws_iam_role_policy_attachment.pool_batch_dbf37417_AmazonEKSWorkerNodePolicy,
    aws_iam_role_policy_attachment.pool_batch_dbf37417_AmazonEC2ContainerRegistryPullOnly,
    aws_iam_role_policy_attachment.pool_batch_dbf37417_AmazonEKS_CNI_Policy,
    aws_eks_access_entry.pool_batch_dbf37417,
    aws_eks_addon.vpc_cni,
    aws_eks_addon.kube_proxy,
    aws_eks_addon.eks_pod_identity_agent,
    aws_route_table_association.private_1,
    aws_route.private_1_default,
    aws_route_table_association.private_2,
    aws_route.private_2_default,
    aws_route_table_association.private_3,
    aws_route.private_3_default,
  ]
}

resource "aws_iam_role" "pool_edge_ee955c7d" {
  name = "prod-pool-edge-ee955c7d-02a34ffc"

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
    "slipway.dev/address" = "aws_iam_role.pool_edge_ee955c7d"
  }
}

resource "aws_iam_role_policy_attachment" "pool_edge_ee955c7d_AmazonEKSWorkerNodePolicy" {
  role       = aws_iam_role.pool_edge_ee955c7d.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "aws_iam_role_policy_attachment" "pool_edge_ee955c7d_AmazonEC2ContainerRegistryPullOnly" {
  role       = aws_iam_role.pool_edge_ee955c7d.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
}

resource "aws_iam_role_policy_attachment" "pool_edge_ee955c7d_AmazonEKS_CNI_Policy" {
  role       = aws_iam_role.pool_edge_ee955c7d.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
}

resource "aws_launch_template" "edge_ee955c7d" {
  name                   = "prod_edge_ee955c7d"
  update_default_version = true

  # EKS omits the cluster security group when any group is set. Nodes need it for egress, and the
  # control plane to reach webhooks.
  vpc_security_group_ids = [aws_eks_cluster.main.vpc_config[0].cluster_security_group_id]

  block_device_mappings {
    # Bottlerocket's OS volume keeps the AMI's size; containers use the data volume.
    device_name = "/dev/xvda"

    ebs {
      volume_type           = "gp3"
      encrypted             = true
      delete_on_termination = true
    }
  }

  block_device_mappings {
    device_name = "/dev/xvdb"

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
      Name               = "prod-edge"
      "slipway.dev/pool" = "edge"
    })
  }

  tag_specifications {
    resource_type = "volume"

    tags = merge(local.tags, {
      Name               = "prod-edge"
      "slipway.dev/pool" = "edge"
    })
  }

  tag_specifications {
    resource_type = "network-interface"

    tags = merge(local.tags, {
      Name               = "prod-edge"
      "slipway.dev/pool" = "edge"
    })
  }

  tags = {
    "slipway.dev/address" = "aws_launch_template.edge_ee955c7d"
  }
}

resource "aws_eks_node_group" "edge_ee955c7d" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "edge_ee955c7d"
  node_role_arn   = aws_iam_role.pool_edge_ee955c7d.arn
  subnet_ids      = [aws_subnet.public_1.id, aws_subnet.public_2.id, aws_subnet.public_3.id]
  instance_types  = ["m7g.large", "m6g.large"]
  capacity_type   = "SPOT"
  ami_type        = "BOTTLEROCKET_ARM_64"
  version         = "1.35"

  labels = {
    "slipway.dev/pool"    = "edge"
    "slipway.dev/pool-id" = "edge_ee955c7d"
  }

  launch_template {
    id      = aws_launch_template.edge_ee955c7d.id
    version = aws_launch_template.edge_ee955c7d.latest_version
  }

  scaling_config {
    min_size     = 0
    desired_size = 1
    max_size     = 6
  }

  update_config {
    max_unavailable_percentage = 33
  }

  taint {
    key    = "edge"
    value  = "true"
    effect = "NO_SCHEDULE"
  }

  timeouts {
    # During an update, EKS allows each node 15 minutes to drain.
    update = "180m"
  }

  tags = {
    "slipway.dev/pool"         = "edge"
    "slipway.dev/desired-size" = "1"
    "slipway.dev/address"      = "aws_eks_node_group.edge_ee955c7d"
  }

  lifecycle {
    # The live size belongs to the autoscaler.
    ignore_changes = [scaling_config[0].desired_size]
  }

  # A node becomes Ready only with its IAM policies, a CNI and a route to the internet.
  depends_on = [
    aws_iam_role_policy_attachment.pool_edge_ee955c7d_AmazonEKSWorkerNodePolicy,
    aws_iam_role_policy_attachment.pool_edge_ee955c7d_AmazonEC2ContainerRegistryPullOnly,
    aws_iam_role_policy_attachment.pool_edge_ee955c7d_AmazonEKS_CNI_Policy,
    aws_eks_addon.vpc_cni,
    aws_eks_addon.kube_proxy,
    aws_eks_addon.eks_pod_identity_agent,
    aws_route_table_association.public_1,
    aws_route.public_default,
    aws_route_table_association.public_2,
    aws_route_table_association.public_3,
  ]
}

resource "aws_iam_role" "pool_general_930b5580" {
  name = "prod-pool-general-930b5580-4b624e2b"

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
    "slipway.dev/address" = "aws_iam_role.pool_general_930b5580"
  }
}

resource "aws_iam_role_policy_attachment" "pool_general_930b5580_AmazonEKSWorkerNodePolicy" {
  role       = aws_iam_role.pool_general_930b5580.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "aws_iam_role_policy_attachment" "pool_general_930b5580_AmazonEC2ContainerRegistryPullOnly" {
  role       = aws_iam_role.pool_general_930b5580.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
}

resource "aws_iam_role_policy_attachment" "pool_general_930b5580_AmazonEKS_CNI_Policy" {
  role       = aws_iam_role.pool_general_930b5580.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
}

resource "aws_launch_template" "general_930b5580" {
  name                   = "prod_general_930b5580"
  update_default_version = true

  # EKS omits the cluster security group when any group is set. Nodes need it for egress, and the
  # control plane to reach webhooks.
  vpc_security_group_ids = [aws_eks_cluster.main.vpc_config[0].cluster_security_group_id]

  block_device_mappings {
    device_name = "/dev/xvda"

    ebs {
      volume_size           = 100
      volume_type           = "gp3"
      iops                  = 3000
      throughput            = 125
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
      Name               = "prod-general"
      "slipway.dev/pool" = "general"
    })
  }

  tag_specifications {
    resource_type = "volume"

    tags = merge(local.tags, {
      Name               = "prod-general"
      "slipway.dev/pool" = "general"
    })
  }

  tag_specifications {
    resource_type = "network-interface"

    tags = merge(local.tags, {
      Name               = "prod-general"
      "slipway.dev/pool" = "general"
    })
  }

  tags = {
    "slipway.dev/address" = "aws_launch_template.general_930b5580"
  }
}

resource "aws_eks_node_group" "general_930b5580" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "general_930b5580"
  node_role_arn   = aws_iam_role.pool_general_930b5580.arn
  subnet_ids      = [aws_subnet.private_1.id, aws_subnet.private_2.id, aws_subnet.private_3.id]
  instance_types  = ["t3.medium"]
  capacity_type   = "ON_DEMAND"
  ami_type        = "AL2023_x86_64_STANDARD"
  version         = "1.35"

  labels = {
    role                  = "general"
    "slipway.dev/pool"    = "general"
    "slipway.dev/pool-id" = "general_930b5580"
  }

  launch_template {
    id      = aws_launch_template.general_930b5580.id
    version = aws_launch_template.general_930b5580.latest_version
  }

  scaling_config {
    min_size     = 3
    desired_size = 3
    max_size     = 10
  }

  update_config {
    max_unavailable_percentage = 33
  }

  timeouts {
    # During an update, EKS allows each node 15 minutes to drain.
    update = "260m"
  }

  tags = {
    "slipway.dev/pool"         = "general"
    "slipway.dev/desired-size" = "3"
    "slipway.dev/address"      = "aws_eks_node_group.general_930b5580"
  }

  lifecycle {
    # The live size belongs to the autoscaler.
    ignore_changes = [scaling_config[0].desired_size]
  }

  # A node becomes Ready only with its IAM policies, a CNI and a route to the internet.
  depends_on = [
    aws_iam_role_policy_attachment.pool_general_930b5580_AmazonEKSWorkerNodePolicy,
    aws_iam_role_policy_attachment.pool_general_930b5580_AmazonEC2ContainerRegistryPullOnly,
    aws_iam_role_policy_attachment.pool_general_930b5580_AmazonEKS_CNI_Policy,
    aws_eks_addon.vpc_cni,
    aws_eks_addon.kube_proxy,
    aws_eks_addon.eks_pod_identity_agent,
    aws_route_table_association.private_1,
    aws_route.private_1_default,
    aws_route_table_association.private_2,
    aws_route.private_2_default,
    aws_route_table_association.private_3,
    aws_route.private_3_default,
  ]
}
