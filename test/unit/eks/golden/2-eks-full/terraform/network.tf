data "aws_availability_zones" "available" {
  state = "available"

  # EKS does not run in these.
  exclude_zone_ids = ["use1-az3", "usw1-az2", "cac1-az3"]

  # Leaves out Local and Wavelength Zones.
  filter {
    name   = "opt-in-status"
    values = ["opt-in-not-required"]
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.40.0.0/16"

  # Nodes find the cluster's private endpoint by name.
  enable_dns_hostnames = true

  tags = {
    Name                  = "prod"
    "slipway.dev/address" = "aws_vpc.main"
  }
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id

  tags = {
    Name                  = "prod"
    "slipway.dev/address" = "aws_internet_gateway.main"
  }
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.main.id

  tags = {
    Name                  = "prod-public"
    "slipway.dev/address" = "aws_route_table.public"
  }
}

resource "aws_route" "public_default" {
  route_table_id         = aws_route_table.public.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_subnet" "public_1" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[0]
  cidr_block        = "10.40.192.0/21"

  # Nodes here have no NAT, so each needs a public IP address.
  map_public_ip_on_launch = true

  tags = {
    Name                         = "prod-public-1"
    "kubernetes.io/role/elb"     = "1"
    "kubernetes.io/cluster/prod" = "owned"
    "slipway.dev/address"        = "aws_subnet.public_1"
  }

  lifecycle {
    # A new zone in the region must not move the subnet.
    ignore_changes = [availability_zone]
  }
}

resource "aws_route_table_association" "public_1" {
  subnet_id      = aws_subnet.public_1.id
  route_table_id = aws_route_table.public.id
}

resource "aws_eip" "nat_1" {
  domain = "vpc"

  tags = {
    Name                  = "prod-nat-1"
    "slipway.dev/address" = "aws_eip.nat_1"
  }
}

resource "aws_nat_gateway" "zone_1" {
  allocation_id = aws_eip.nat_1.id
  subnet_id     = aws_subnet.public_1.id

  tags = {
    Name                  = "prod-1"
    "slipway.dev/address" = "aws_nat_gateway.zone_1"
  }

  # A NAT gateway needs its subnet's route to the internet gateway.
  depends_on = [aws_route.public_default, aws_route_table_association.public_1]
}

resource "aws_subnet" "private_1" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[0]
  cidr_block        = "10.40.0.0/19"

  tags = {
    Name                              = "prod-private-1"
    "kubernetes.io/role/internal-elb" = "1"
    "kubernetes.io/cluster/prod"      = "owned"
    "karpenter.sh/discovery"          = "prod"
    "slipway.dev/address"             = "aws_subnet.private_1"
  }

  lifecycle {
    # A new zone in the region must not move the subnet.
    ignore_changes = [availability_zone]
  }
}

resource "aws_route_table" "private_1" {
  vpc_id = aws_vpc.main.id

  tags = {
    Name                  = "prod-private-1"
    "slipway.dev/address" = "aws_route_table.private_1"
  }
}

resource "aws_route_table_association" "private_1" {
  subnet_id      = aws_subnet.private_1.id
  route_table_id = aws_route_table.private_1.id
}

resource "aws_route" "private_1_default" {
  route_table_id         = aws_route_table.private_1.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.zone_1.id
}

resource "aws_subnet" "public_2" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[1]
  cidr_block        = "10.40.200.0/21"

  # Nodes here have no NAT, so each needs a public IP address.
  map_public_ip_on_launch = true

  tags = {
    Name                         = "prod-public-2"
    "kubernetes.io/role/elb"     = "1"
    "kubernetes.io/cluster/prod" = "owned"
    "slipway.dev/address"        = "aws_subnet.public_2"
  }

  lifecycle {
    # A new zone in the region must not move the subnet.
    ignore_changes = [availability_zone]
  }
}

resource "aws_route_table_association" "public_2" {
  subnet_id      = aws_subnet.public_2.id
  route_table_id = aws_route_table.public.id
}

resource "aws_eip" "nat_2" {
  domain = "vpc"

  tags = {
    Name                  = "prod-nat-2"
    "slipway.dev/address" = "aws_eip.nat_2"
  }
}

resource "aws_nat_gateway" "zone_2" {
  allocation_id = aws_eip.nat_2.id
  subnet_id     = aws_subnet.public_2.id

  tags = {
    Name                  = "prod-2"
    "slipway.dev/address" = "aws_nat_gateway.zone_2"
  }

  # A NAT gateway needs its subnet's route to the internet gateway.
  depends_on = [aws_route.public_default, aws_route_table_association.public_2]
}

resource "aws_subnet" "private_2" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[1]
  cidr_block        = "10.40.32.0/19"

  tags = {
    Name                              = "prod-private-2"
    "kubernetes.io/role/internal-elb" = "1"
    "kubernetes.io/cluster/prod"      = "owned"
    "karpenter.sh/discovery"          = "prod"
    "slipway.dev/address"             = "aws_subnet.private_2"
  }

  lifecycle {
    # A new zone in the region must not move the subnet.
    ignore_changes = [availability_zone]
  }
}

resource "aws_route_table" "private_2" {
  vpc_id = aws_vpc.main.id

  tags = {
    Name                  = "prod-private-2"
    "slipway.dev/address" = "aws_route_table.private_2"
  }
}

resource "aws_route_table_association" "private_2" {
  subnet_id      = aws_subnet.private_2.id
  route_table_id = aws_route_table.private_2.id
}

resource "aws_route" "private_2_default" {
  route_table_id         = aws_route_table.private_2.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.zone_2.id
}

resource "aws_subnet" "public_3" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[2]
  cidr_block        = "10.40.208.0/21"

  # Nodes here have no NAT, so each needs a public IP address.
  map_public_ip_on_launch = true

  tags = {
    Name                         = "prod-public-3"
    "kubernetes.io/role/elb"     = "1"
    "kubernetes.io/cluster/prod" = "owned"
    "slipway.dev/address"        = "aws_subnet.public_3"
  }

  lifecycle {
    # A new zone in the region must not move the subnet.
    ignore_changes = [availability_zone]
  }
}

resource "aws_route_table_association" "public_3" {
  subnet_id      = aws_subnet.public_3.id
  route_table_id = aws_route_table.public.id
}

resource "aws_eip" "nat_3" {
  domain = "vpc"

  tags = {
    Name                  = "prod-nat-3"
    "slipway.dev/address" = "aws_eip.nat_3"
  }
}

resource "aws_nat_gateway" "zone_3" {
  allocation_id = aws_eip.nat_3.id
  subnet_id     = aws_subnet.public_3.id

  tags = {
    Name                  = "prod-3"
    "slipway.dev/address" = "aws_nat_gateway.zone_3"
  }

  # A NAT gateway needs its subnet's route to the internet gateway.
  depends_on = [aws_route.public_default, aws_route_table_association.public_3]
}

resource "aws_subnet" "private_3" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[2]
  cidr_block        = "10.40.64.0/19"

  tags = {
    Name                              = "prod-private-3"
    "kubernetes.io/role/internal-elb" = "1"
    "kubernetes.io/cluster/prod"      = "owned"
    "karpenter.sh/discovery"          = "prod"
    "slipway.dev/address"             = "aws_subnet.private_3"
  }

  lifecycle {
    # A new zone in the region must not move the subnet.
    ignore_changes = [availability_zone]
  }
}

resource "aws_route_table" "private_3" {
  vpc_id = aws_vpc.main.id

  tags = {
    Name                  = "prod-private-3"
    "slipway.dev/address" = "aws_route_table.private_3"
  }
}

resource "aws_route_table_association" "private_3" {
  subnet_id      = aws_subnet.private_3.id
  route_table_id = aws_route_table.private_3.id
}

resource "aws_route" "private_3_default" {
  route_table_id         = aws_route_table.private_3.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.zone_3.id
}

# ECR serves image layers from S3. This endpoint is free; NAT charges for each gigabyte.
resource "aws_vpc_endpoint" "s3" {
  vpc_id            = aws_vpc.main.id
  service_name      = "com.amazonaws.ap-southeast-1.s3"
  vpc_endpoint_type = "Gateway"

  route_table_ids = [
    aws_route_table.private_1.id,
    aws_route_table.private_2.id,
    aws_route_table.private_3.id,
  ]

  tags = {
    Name                  = "prod-s3"
    "slipway.dev/address" = "aws_vpc_endpoint.s3"
  }
}
