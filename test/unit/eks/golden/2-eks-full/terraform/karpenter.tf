resource "aws_iam_role" "karpenter_node" {
  name = "prod-karpenter-node-fa7ea075"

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
    "slipway.dev/address" = "aws_iam_role.karpenter_node"
  }
}

resource "aws_iam_role_policy_attachment" "karpenter_node_AmazonEKSWorkerNodePolicy" {
  role       = aws_iam_role.karpenter_node.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"
}

resource "aws_iam_role_policy_attachment" "karpenter_node_AmazonEC2ContainerRegistryPullOnly" {
  role       = aws_iam_role.karpenter_node.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
}

resource "aws_iam_role_policy_attachment" "karpenter_node_AmazonEKS_CNI_Policy" {
  role       = aws_iam_role.karpenter_node.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
}

resource "aws_iam_instance_profile" "karpenter_node" {
  name = "prod-karpenter-node-fa7ea075"
  role = aws_iam_role.karpenter_node.name

  tags = {
    "slipway.dev/address" = "aws_iam_instance_profile.karpenter_node"
  }
}

# EKS creates an access entry automatically only for a managed node group.
resource "aws_eks_access_entry" "karpenter_node" {
  cluster_name  = aws_eks_cluster.main.name
  principal_arn = aws_iam_role.karpenter_node.arn
  type          = "EC2_LINUX"

  tags = {
    "slipway.dev/address" = "aws_eks_access_entry.karpenter_node"
  }
}

# The EC2NodeClass finds its nodes' security group by this tag.
resource "aws_ec2_tag" "karpenter_discovery" {
  resource_id = aws_eks_cluster.main.vpc_config[0].cluster_security_group_id
  key         = "karpenter.sh/discovery"
  value       = "prod"
}

resource "aws_iam_role" "karpenter" {
  name = "prod-karpenter-ace60da9"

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
    "slipway.dev/address" = "aws_iam_role.karpenter"
  }
}

resource "aws_iam_role_policy" "karpenter" {
  name = "slipway"
  role = aws_iam_role.karpenter.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid    = "ReadRegion"
        Effect = "Allow"
        Action = [
          "ec2:DescribeCapacityReservations",
          "ec2:DescribeImages",
          "ec2:DescribeInstanceStatus",
          "ec2:DescribeInstanceTypeOfferings",
          "ec2:DescribeInstanceTypes",
          "ec2:DescribeInstances",
          "ec2:DescribeLaunchTemplates",
          "ec2:DescribePlacementGroups",
          "ec2:DescribeSecurityGroups",
          "ec2:DescribeSpotPriceHistory",
          "ec2:DescribeSubnets",
        ]
        Resource = "*"
        Condition = {
          StringEquals = {
            "aws:RequestedRegion" = "ap-southeast-1"
          }
        }
      },
      {
        Sid      = "ReadPricesAndProfiles"
        Effect   = "Allow"
        Action   = ["iam:GetInstanceProfile", "iam:ListInstanceProfiles", "pricing:GetProducts"]
        Resource = "*"
      },
      {
        Sid      = "ReadImageParameters"
        Effect   = "Allow"
        Action   = "ssm:GetParameter"
        Resource = "arn:aws:ssm:ap-southeast-1::parameter/aws/service/*"
      },
      {
        Sid      = "ReadCluster"
        Effect   = "Allow"
        Action   = "eks:DescribeCluster"
        Resource = aws_eks_cluster.main.arn
      },
      {
        Sid      = "ReadZonalShifts"
        Effect   = "Allow"
        Action   = "arc-zonal-shift:GetManagedResource"
        Resource = "*"
      },
      {
        Sid    = "LaunchFrom"
        Effect = "Allow"
        Action = ["ec2:CreateFleet", "ec2:RunInstances"]
        Resource = [
          "arn:aws:ec2:ap-southeast-1::image/*",
          "arn:aws:ec2:ap-southeast-1::snapshot/*",
          "arn:aws:ec2:ap-southeast-1:*:capacity-reservation/*",
          "arn:aws:ec2:ap-southeast-1:*:placement-group/*",
          "arn:aws:ec2:ap-southeast-1:*:security-group/*",
          "arn:aws:ec2:ap-southeast-1:*:subnet/*",
        ]
      },
      {
        Sid      = "LaunchFromOwnTemplates"
        Effect   = "Allow"
        Action   = ["ec2:CreateFleet", "ec2:RunInstances"]
        Resource = ["arn:aws:ec2:ap-southeast-1:*:launch-template/*"]
        Condition = {
          StringEquals = {
            "aws:ResourceTag/kubernetes.io/cluster/prod" = "owned"
          }
          StringLike = {
            "aws:ResourceTag/karpenter.sh/nodepool" = "*"
          }
        }
      },
      {
        Sid    = "LaunchTagged"
        Effect = "Allow"
        Action = ["ec2:CreateFleet", "ec2:RunInstances", "ec2:CreateLaunchTemplate"]
        Resource = [
          "arn:aws:ec2:ap-southeast-1:*:fleet/*",
          "arn:aws:ec2:ap-southeast-1:*:instance/*",
          "arn:aws:ec2:ap-southeast-1:*:launch-template/*",
          "arn:aws:ec2:ap-southeast-1:*:network-interface/*",
          "arn:aws:ec2:ap-southeast-1:*:spot-instances-request/*",
          "arn:aws:ec2:ap-southeast-1:*:volume/*",
        ]
        Condition = {
          StringEquals = {
            "aws:RequestTag/kubernetes.io/cluster/prod" = "owned"
            "aws:RequestTag/eks:eks-cluster-name"       = "prod"
          }
          StringLike = {
            "aws:RequestTag/karpenter.sh/nodepool" = "*"
          }
        }
      },
      {
        Sid    = "TagAtLaunch"
        Effect = "Allow"
        Action = "ec2:CreateTags"
        Resource = [
          "arn:aws:ec2:ap-southeast-1:*:fleet/*",
          "arn:aws:ec2:ap-southeast-1:*:instance/*",
          "arn:aws:ec2:ap-southeast-1:*:launch-template/*",
          "arn:aws:ec2:ap-southeast-1:*:network-interface/*",
          "arn:aws:ec2:ap-southeast-1:*:spot-instances-request/*",
          "arn:aws:ec2:ap-southeast-1:*:volume/*",
        ]
        Condition = {
          StringEquals = {
            "aws:RequestTag/kubernetes.io/cluster/prod" = "owned"
            "aws:RequestTag/eks:eks-cluster-name"       = "prod"
            "ec2:CreateAction"                          = ["CreateFleet", "CreateLaunchTemplate", "RunInstances"]
          }
          StringLike = {
            "aws:RequestTag/karpenter.sh/nodepool" = "*"
          }
        }
      },
      {
        Sid      = "TagOwnInstances"
        Effect   = "Allow"
        Action   = "ec2:CreateTags"
        Resource = ["arn:aws:ec2:ap-southeast-1:*:instance/*"]
        Condition = {
          StringEquals = {
            "aws:ResourceTag/kubernetes.io/cluster/prod" = "owned"
          }
          StringLike = {
            "aws:ResourceTag/karpenter.sh/nodepool" = "*"
          }
          "ForAllValues:StringEquals" = {
            "aws:TagKeys" = ["eks:eks-cluster-name", "karpenter.sh/nodeclaim", "Name"]
          }
        }
      },
      {
        Sid    = "EndOwn"
        Effect = "Allow"
        Action = ["ec2:DeleteLaunchTemplate", "ec2:TerminateInstances"]
        Resource = [
          "arn:aws:ec2:ap-southeast-1:*:instance/*",
          "arn:aws:ec2:ap-southeast-1:*:launch-template/*",
        ]
        Condition = {
          StringEquals = {
            "aws:ResourceTag/kubernetes.io/cluster/prod" = "owned"
          }
          StringLike = {
            "aws:ResourceTag/karpenter.sh/nodepool" = "*"
          }
        }
      },
      {
        Sid      = "PassNodeRole"
        Effect   = "Allow"
        Action   = "iam:PassRole"
        Resource = aws_iam_role.karpenter_node.arn
        Condition = {
          StringEquals = {
            "iam:PassedToService" = ["ec2.amazonaws.com", "ec2.amazonaws.com.cn"]
          }
        }
      },
      {
        Sid      = "CreateSpotRole"
        Effect   = "Allow"
        Action   = "iam:CreateServiceLinkedRole"
        Resource = "*"
        Condition = {
          StringEquals = {
            "iam:AWSServiceName" = "spot.amazonaws.com"
          }
        }
      },
      {
        Sid      = "ReadInterruptions"
        Effect   = "Allow"
        Action   = ["sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"]
        Resource = aws_sqs_queue.karpenter.arn
      },
    ]
  })
}

resource "aws_eks_pod_identity_association" "karpenter" {
  cluster_name    = aws_eks_cluster.main.name
  namespace       = "kube-system"
  service_account = "karpenter"
  role_arn        = aws_iam_role.karpenter.arn

  tags = {
    "slipway.dev/address" = "aws_eks_pod_identity_association.karpenter"
  }

  depends_on = [aws_iam_role_policy.karpenter]
}

# Karpenter reads interruption notices from this queue, and drains the node before EC2 terminates
# it.
resource "aws_sqs_queue" "karpenter" {
  name                      = "prod-karpenter-ace60da9"
  message_retention_seconds = 300
  sqs_managed_sse_enabled   = true

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid    = "ReceiveEvents"
        Effect = "Allow"
        Principal = {
          Service = ["events.amazonaws.com", "sqs.amazonaws.com"]
        }
        Action   = "sqs:SendMessage"
        Resource = "arn:aws:sqs:ap-southeast-1:${data.aws_caller_identity.current.account_id}:prod-karpenter-ace60da9"
      },
      {
        Sid       = "OnlyOverTls"
        Effect    = "Deny"
        Principal = "*"
        Action    = "sqs:*"
        Resource  = "arn:aws:sqs:ap-southeast-1:${data.aws_caller_identity.current.account_id}:prod-karpenter-ace60da9"
        Condition = {
          Bool = {
            "aws:SecureTransport" = "false"
          }
        }
      },
    ]
  })

  tags = {
    "slipway.dev/address" = "aws_sqs_queue.karpenter"
  }
}

resource "aws_cloudwatch_event_rule" "karpenter_health" {
  name = "prod-karpenter-health-2443037f"

  event_pattern = jsonencode({
    source      = ["aws.health"]
    detail-type = ["AWS Health Event"]
  })

  tags = {
    "slipway.dev/address" = "aws_cloudwatch_event_rule.karpenter_health"
  }
}

resource "aws_cloudwatch_event_target" "karpenter_health" {
  rule      = aws_cloudwatch_event_rule.karpenter_health.name
  target_id = "karpenter"
  arn       = aws_sqs_queue.karpenter.arn
}

resource "aws_cloudwatch_event_rule" "karpenter_spot" {
  name = "prod-karpenter-spot-3f784548"

  event_pattern = jsonencode({
    source      = ["aws.ec2"]
    detail-type = ["EC2 Spot Instance Interruption Warning"]
  })

  tags = {
    "slipway.dev/address" = "aws_cloudwatch_event_rule.karpenter_spot"
  }
}

resource "aws_cloudwatch_event_target" "karpenter_spot" {
  rule      = aws_cloudwatch_event_rule.karpenter_spot.name
  target_id = "karpenter"
  arn       = aws_sqs_queue.karpenter.arn
}

resource "aws_cloudwatch_event_rule" "karpenter_rebalance" {
  name = "prod-karpenter-rebalance-8e838159"

  event_pattern = jsonencode({
    source      = ["aws.ec2"]
    detail-type = ["EC2 Instance Rebalance Recommendation"]
  })

  tags = {
    "slipway.dev/address" = "aws_cloudwatch_event_rule.karpenter_rebalance"
  }
}

resource "aws_cloudwatch_event_target" "karpenter_rebalance" {
  rule      = aws_cloudwatch_event_rule.karpenter_rebalance.name
  target_id = "karpenter"
  arn       = aws_sqs_queue.karpenter.arn
}

resource "aws_cloudwatch_event_rule" "karpenter_state" {
  name = "prod-karpenter-state-667bc3fd"

  event_pattern = jsonencode({
    source      = ["aws.ec2"]
    detail-type = ["EC2 Instance State-change Notification"]
  })

  tags = {
    "slipway.dev/address" = "aws_cloudwatch_event_rule.karpenter_state"
  }
}

resource "aws_cloudwatch_event_target" "karpenter_state" {
  rule      = aws_cloudwatch_event_rule.karpenter_state.name
  target_id = "karpenter"
  arn       = aws_sqs_queue.karpenter.arn
}

resource "aws_cloudwatch_event_rule" "karpenter_reservation" {
  name = "prod-karpenter-reservation-6e4148b2"

  event_pattern = jsonencode({
    source      = ["aws.ec2"]
    detail-type = ["EC2 Capacity Reservation Instance Interruption Warning"]
  })

  tags = {
    "slipway.dev/address" = "aws_cloudwatch_event_rule.karpenter_reservation"
  }
}

resource "aws_cloudwatch_event_target" "karpenter_reservation" {
  rule      = aws_cloudwatch_event_rule.karpenter_reservation.name
  target_id = "karpenter"
  arn       = aws_sqs_queue.karpenter.arn
}
