resource "aws_iam_role" "pool_current_f19a551b" {
  name = "custom-nodes-pool-current-f19a551b-0c3ef351"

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
    "slipway.dev/address" = "aws_iam_role.pool_current_f19a551b"
  }
}

resource "aws_iam_role_policy_attachment" "pool_current_f19a551b_AmazonEKSWorkerNodePolicy" {
  role       = aws_iam_role.pool_current_f19a551b.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "aws_iam_role_policy_attachment" "pool_current_f19a551b_AmazonEC2ContainerRegistryPullOnly" {
  role       = aws_iam_role.pool_current_f19a551b.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
}

resource "aws_iam_role_policy_attachment" "pool_current_f19a551b_AmazonEKS_CNI_Policy" {
  role       = aws_iam_role.pool_current_f19a551b.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
}

resource "aws_iam_role_policy_attachment" "pool_current_f19a551b_AmazonSSMManagedInstanceCore" {
  role       = aws_iam_role.pool_current_f19a551b.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
}

# Each new AMI in this parameter rolls the nodes.
data "aws_ssm_parameter" "current_f19a551b" {
  name = "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard/recommended/image_id"
}

resource "aws_launch_template" "current_f19a551b" {
  name                   = "custom-nodes_current_f19a551b"
  image_id               = data.aws_ssm_parameter.current_f19a551b.insecure_value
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
    "    name: \"custom-nodes\"",
    "    apiServerEndpoint: ${aws_eks_cluster.main.endpoint}",
    "    certificateAuthority: ${aws_eks_cluster.main.certificate_authority[0].data}",
    "    cidr: ${aws_eks_cluster.main.kubernetes_network_config[0].service_ipv4_cidr}",
    "  kubelet:",
    "    flags:",
    "      - --node-labels=slipway.dev/pool=current,slipway.dev/pool-id=current_f19a551b",
    "",
    "--slipway-055539df",
    "Content-Type: text/x-shellscript",
    "",
    "#!/bin/bash",
    "rpm -q amazon-ssm-agent || yum install -y amazon-ssm-agent",
    "systemctl enable --now amazon-ssm-agent",
    "",
    "--slipway-055539df--",
    "",
  ]))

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
      Name               = "custom-nodes-current"
      "slipway.dev/pool" = "current"
    })
  }

  tag_specifications {
    resource_type = "volume"

    tags = merge(local.tags, {
      Name               = "custom-nodes-current"
      "slipway.dev/pool" = "current"
    })
  }

  tag_specifications {
    resource_type = "network-interface"

    tags = merge(local.tags, {
      Name               = "custom-nodes-current"
      "slipway.dev/pool" = "current"
    })
  }

  tags = {
    "slipway.dev/address" = "aws_launch_template.current_f19a551b"
  }
}

resource "aws_eks_node_group" "current_f19a551b" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "current_f19a551b"
  node_role_arn   = aws_iam_role.pool_current_f19a551b.arn
  subnet_ids      = ["subnet-1a", "subnet-1b"]
  instance_types  = ["t3.large"]
  capacity_type   = "ON_DEMAND"

  labels = {
    "slipway.dev/pool"    = "current"
    "slipway.dev/pool-id" = "current_f19a551b"
  }

  launch_template {
    id      = aws_launch_template.current_f19a551b.id
    version = aws_launch_template.current_f19a551b.latest_version
  }

  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }

  update_config {
    max_unavailable_percentage = 33
  }

  timeouts {
    # During an update, EKS allows each node 15 minutes to drain.
    update = "100m"
  }

  tags = {
    "slipway.dev/pool"    = "current"
    "slipway.dev/address" = "aws_eks_node_group.current_f19a551b"
  }

  lifecycle {
    # The live size belongs to the autoscaler.
    ignore_changes = [scaling_config[0].desired_size]
  }

  # A node becomes Ready only with its IAM policies, a CNI and a route to the internet.
  depends_on = [
    aws_iam_role_policy_attachment.pool_current_f19a551b_AmazonEKSWorkerNodePolicy,
    aws_iam_role_policy_attachment.pool_current_f19a551b_AmazonEC2ContainerRegistryPullOnly,
    aws_iam_role_policy_attachment.pool_current_f19a551b_AmazonEKS_CNI_Policy,
    aws_iam_role_policy_attachment.pool_current_f19a551b_AmazonSSMManagedInstanceCore,
    aws_eks_addon.vpc_cni,
    aws_eks_addon.kube_proxy,
    aws_eks_addon.eks_pod_identity_agent,
  ]
}

resource "aws_iam_role" "pool_legacy_ac8eed6e" {
  name = "custom-nodes-pool-legacy-ac8eed6e-33bb313e"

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
    "slipway.dev/address" = "aws_iam_role.pool_legacy_ac8eed6e"
  }
}

resource "aws_iam_role_policy_attachment" "pool_legacy_ac8eed6e_AmazonEKSWorkerNodePolicy" {
  role       = aws_iam_role.pool_legacy_ac8eed6e.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "aws_iam_role_policy_attachment" "pool_legacy_ac8eed6e_AmazonEC2ContainerRegistryPullOnly" {
  role       = aws_iam_role.pool_legacy_ac8eed6e.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
}

resource "aws_iam_role_policy_attachment" "pool_legacy_ac8eed6e_AmazonEKS_CNI_Policy" {
  role       = aws_iam_role.pool_legacy_ac8eed6e.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
}

resource "aws_iam_role_policy_attachment" "pool_legacy_ac8eed6e_AmazonSSMManagedInstanceCore" {
  role       = aws_iam_role.pool_legacy_ac8eed6e.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
}

# Each new AMI in this parameter rolls the nodes.
data "aws_ssm_parameter" "legacy_ac8eed6e" {
  name = "/aws/service/eks/optimized-ami/1.32/amazon-linux-2/recommended/image_id"
}

resource "aws_launch_template" "legacy_ac8eed6e" {
  name                   = "custom-nodes_legacy_ac8eed6e"
  image_id               = data.aws_ssm_parameter.legacy_ac8eed6e.insecure_value
  update_default_version = true

  # EKS omits the cluster security group when any group is set. Nodes need it for egress, and the
  # control plane to reach webhooks.
  vpc_security_group_ids = [aws_eks_cluster.main.vpc_config[0].cluster_security_group_id, "sg-0e"]

  user_data = base64encode(join("\n", [
    "MIME-Version: 1.0",
    "Content-Type: multipart/mixed; boundary=\"slipway-8b5b486b\"",
    "",
    "--slipway-8b5b486b",
    "Content-Type: text/x-shellscript",
    "",
    "#!/bin/bash",
    "rpm -q amazon-ssm-agent || yum install -y amazon-ssm-agent",
    "systemctl enable --now amazon-ssm-agent",
    "",
    "--slipway-8b5b486b",
    "Content-Type: text/x-shellscript",
    "",
    "#!/bin/bash",
    "echo \"booted $${HOSTNAME} at $(date)\" >> /var/log/first-boot.log",
    "",
    "--slipway-8b5b486b",
    "Content-Type: text/x-shellscript",
    "",
    "#!/bin/bash",
    "set -e",
    "/etc/eks/bootstrap.sh custom-nodes \\",
    "  --apiserver-endpoint '${aws_eks_cluster.main.endpoint}' \\",
    "  --b64-cluster-ca '${aws_eks_cluster.main.certificate_authority[0].data}' \\",
    "  --dns-cluster-ip '${cidrhost(aws_eks_cluster.main.kubernetes_network_config[0].service_ipv4_cidr, 10)}' \\",
    "  --kubelet-extra-args '--node-labels=slipway.dev/pool=legacy,slipway.dev/pool-id=legacy_ac8eed6e'",
    "",
    "--slipway-8b5b486b--",
    "",
  ]))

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
      Name               = "custom-nodes-legacy"
      "slipway.dev/pool" = "legacy"
    })
  }

  tag_specifications {
    resource_type = "volume"

    tags = merge(local.tags, {
      Name               = "custom-nodes-legacy"
      "slipway.dev/pool" = "legacy"
    })
  }

  tag_specifications {
    resource_type = "network-interface"

    tags = merge(local.tags, {
      Name               = "custom-nodes-legacy"
      "slipway.dev/pool" = "legacy"
    })
  }

  tags = {
    "slipway.dev/address" = "aws_launch_template.legacy_ac8eed6e"
  }
}

resource "aws_eks_node_group" "legacy_ac8eed6e" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "legacy_ac8eed6e"
  node_role_arn   = aws_iam_role.pool_legacy_ac8eed6e.arn
  subnet_ids      = ["subnet-1a", "subnet-1b"]
  instance_types  = ["t3.large"]
  capacity_type   = "ON_DEMAND"

  labels = {
    "slipway.dev/pool"    = "legacy"
    "slipway.dev/pool-id" = "legacy_ac8eed6e"
  }

  launch_template {
    id      = aws_launch_template.legacy_ac8eed6e.id
    version = aws_launch_template.legacy_ac8eed6e.latest_version
  }

  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }

  update_config {
    max_unavailable_percentage = 33
  }

  timeouts {
    # During an update, EKS allows each node 15 minutes to drain.
    update = "100m"
  }

  tags = {
    "slipway.dev/pool"    = "legacy"
    "slipway.dev/address" = "aws_eks_node_group.legacy_ac8eed6e"
  }

  lifecycle {
    # The live size belongs to the autoscaler.
    ignore_changes = [scaling_config[0].desired_size]
  }

  # A node becomes Ready only with its IAM policies, a CNI and a route to the internet.
  depends_on = [
    aws_iam_role_policy_attachment.pool_legacy_ac8eed6e_AmazonEKSWorkerNodePolicy,
    aws_iam_role_policy_attachment.pool_legacy_ac8eed6e_AmazonEC2ContainerRegistryPullOnly,
    aws_iam_role_policy_attachment.pool_legacy_ac8eed6e_AmazonEKS_CNI_Policy,
    aws_iam_role_policy_attachment.pool_legacy_ac8eed6e_AmazonSSMManagedInstanceCore,
    aws_eks_addon.vpc_cni,
    aws_eks_addon.kube_proxy,
    aws_eks_addon.eks_pod_identity_agent,
  ]
}
