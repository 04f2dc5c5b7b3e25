/** The defaults of Elastic Load Balancing's attributes, from its API reference (version 2015-12-01), December 2026. */

type Defaults = Readonly<Record<string, string>>;

/** Omits attributes that apply only together with another, such as a log's bucket. */
export const LOAD_BALANCER_DEFAULTS: Defaults = {
  "access_logs.s3.enabled": "false",
  "client_keep_alive.seconds": "3600",
  "connection_logs.s3.enabled": "false",
  "deletion_protection.enabled": "false",
  "dns_record.client_routing_policy": "any_availability_zone",
  "health_check_logs.s3.enabled": "false",
  "idle_timeout.timeout_seconds": "60",
  "routing.http.desync_mitigation_mode": "defensive",
  "routing.http.drop_invalid_header_fields.enabled": "false",
  "routing.http.preserve_host_header.enabled": "false",
  "routing.http.x_amzn_tls_version_and_cipher_suite.enabled": "false",
  "routing.http.xff_client_port.enabled": "false",
  "routing.http.xff_header_processing.mode": "append",
  "routing.http2.enabled": "true",
  "waf.fail_open.enabled": "false",
  "zonal_shift.config.enabled": "false",
};

/** An ALB always balances across zones. */
export const NETWORK_LOAD_BALANCER_DEFAULTS: Defaults = {
  ...LOAD_BALANCER_DEFAULTS,
  "load_balancing.cross_zone.enabled": "false",
};

export const TARGET_GROUP_DEFAULTS: Defaults = {
  "deregistration_delay.connection_termination.enabled": "false",
  "deregistration_delay.timeout_seconds": "300",
  "load_balancing.algorithm.anomaly_mitigation": "off",
  "load_balancing.algorithm.type": "round_robin",
  "load_balancing.cross_zone.enabled": "use_load_balancer_configuration",
  "proxy_protocol_v2.enabled": "false",
  "slow_start.duration_seconds": "0",
  "stickiness.app_cookie.duration_seconds": "86400",
  "stickiness.enabled": "false",
  "stickiness.lb_cookie.duration_seconds": "86400",
  "target_group_health.dns_failover.minimum_healthy_targets.count": "1",
  "target_group_health.dns_failover.minimum_healthy_targets.percentage": "off",
  "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count": "1",
  "target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage": "off",
  "target_health_state.unhealthy.connection_termination.enabled": "true",
  "target_health_state.unhealthy.draining_interval_seconds": "0",
};

const RESPONSE_HEADERS = `access_control_allow_credentials access_control_allow_headers access_control_allow_methods
  access_control_allow_origin access_control_expose_headers access_control_max_age content_security_policy
  strict_transport_security x_content_type_options x_frame_options`.split(/\s+/);

export const LISTENER_DEFAULTS: Defaults = {
  "routing.http.response.server.enabled": "true",
  "tcp.idle_timeout.seconds": "350",
  ...Object.fromEntries(RESPONSE_HEADERS.map((header) => [`routing.http.response.${header}.header_value`, ""])),
};
