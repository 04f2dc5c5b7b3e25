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
  cidr_block = "10.0.0.0/16"

  # Nodes find the cluster's private endpoint by name.
  enable_dns_hostnames = true

  tags = {
    Name                  = "shop"
    "slipway.dev/address" = "aws_vpc.main"
  }
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id

  tags = {
    Name                  = "shop"
    "slipway.dev/address" = "aws_internet_gateway.main"
  }
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.main.id

  tags = {
    Name                  = "shop-public"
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
  cidr_block        = "10.0.192.0/21"

  tags = {
    Name                         = "shop-public-1"
    "kubernetes.io/role/elb"     = "1"
    "kubernetes.io/cluster/shop" = "owned"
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
    Name                  = "shop-nat-1"
    "slipway.dev/address" = "aws_eip.nat_1"
  }
}

resource "aws_nat_gateway" "zone_1" {
  allocation_id = aws_eip.nat_1.id
  subnet_id     = aws_subnet.public_1.id

  tags = {
    Name                  = "shop-1"
    "slipway.dev/address" = "aws_nat_gateway.zone_1"
  }

  # A NAT gateway needs its subnet's route to the internet gateway.
  depends_on = [aws_route.public_default, aws_route_table_association.public_1]
}

resource "aws_subnet" "private_1" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[0]
  cidr_block        = "10.0.0.0/19"

  tags = {
    Name                              = "shop-private-1"
    "kubernetes.io/role/internal-elb" = "1"
    "kubernetes.io/cluster/shop"      = "owned"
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
    Name                  = "shop-private-1"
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
  cidr_block        = "10.0.200.0/21"

  tags = {
    Name                         = "shop-public-2"
    "kubernetes.io/role/elb"     = "1"
    "kubernetes.io/cluster/shop" = "owned"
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

resource "aws_subnet" "private_2" {
  vpc_id            = aws_vpc.main.id
  availability_zone = data.aws_availability_zones.available.names[1]
  cidr_block        = "10.0.32.0/19"

  tags = {
    Name                              = "shop-private-2"
    "kubernetes.io/role/internal-elb" = "1"
    "kubernetes.io/cluster/shop"      = "owned"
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
    Name                  = "shop-private-2"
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
  nat_gateway_id         = aws_nat_gateway.zone_1.id
}

# ECR serves image layers from S3. This endpoint is free; NAT charges for each gigabyte.
resource "aws_vpc_endpoint" "s3" {
  vpc_id            = aws_vpc.main.id
  service_name      = "com.amazonaws.us-east-1.s3"
  vpc_endpoint_type = "Gateway"
  route_table_ids   = [aws_route_table.private_1.id, aws_route_table.private_2.id]

  tags = {
    Name                  = "shop-s3"
    "slipway.dev/address" = "aws_vpc_endpoint.s3"
  }
}
