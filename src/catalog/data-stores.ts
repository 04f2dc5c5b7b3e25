// The resource types whose deletion loses data that no configuration can restore. A type that only copies or serves
// another's data, such as aws_rds_cluster_instance, is not among them.

/** From the schema of hashicorp/aws 6.46. */
const AWS = `
  db_instance rds_cluster dsql_cluster docdb_cluster docdbelastic_cluster neptune_cluster neptunegraph_graph
  redshift_cluster redshiftserverless_namespace dynamodb_table keyspaces_keyspace keyspaces_table qldb_ledger
  timestreamwrite_database timestreamwrite_table timestreaminfluxdb_db_cluster timestreaminfluxdb_db_instance
  lightsail_database odb_cloud_vm_cluster odb_cloud_autonomous_vm_cluster finspace_kx_database finspace_kx_volume
  athena_database glue_catalog_database glue_registry sagemaker_feature_group sagemaker_notebook_instance
  elasticache_cluster elasticache_replication_group elasticache_serverless_cache memorydb_cluster
  opensearch_domain elasticsearch_domain opensearchserverless_collection cloudsearch_domain kendra_index
  rekognition_collection bedrockagentcore_memory customerprofiles_domain cloudfront_key_value_store
  s3_bucket s3_directory_bucket s3control_bucket s3tables_table s3tables_table_bucket s3vectors_index
  s3vectors_vector_bucket lightsail_bucket glacier_vault securitylake_data_lake
  efs_file_system s3files_file_system fsx_lustre_file_system fsx_ontap_file_system fsx_openzfs_file_system
  fsx_windows_file_system fsx_ontap_volume fsx_openzfs_volume ebs_volume ebs_volume_copy lightsail_disk
  storagegateway_cached_iscsi_volume storagegateway_stored_iscsi_volume workspaces_workspace
  ebs_snapshot ebs_snapshot_copy ebs_snapshot_import ami ami_copy ami_from_instance db_snapshot db_snapshot_copy
  db_cluster_snapshot rds_cluster_snapshot_copy docdb_cluster_snapshot neptune_cluster_snapshot memorydb_snapshot
  redshift_cluster_snapshot redshiftserverless_snapshot fsx_backup fsx_openzfs_snapshot
  kinesisanalyticsv2_application_snapshot backup_vault backup_logically_air_gapped_vault
  kms_key kms_external_key kms_replica_key kms_replica_external_key paymentcryptography_key cloudhsm_v2_cluster
  acmpca_certificate_authority secretsmanager_secret ssm_parameter cognito_user_pool directory_service_directory
  verifiedpermissions_policy_store
  ecr_repository ecrpublic_repository codeartifact_domain codeartifact_repository codecommit_repository
  codecatalyst_source_repository
  sqs_queue mq_broker msk_cluster msk_serverless_cluster msk_topic kinesis_stream kinesis_video_stream
  cloudwatch_event_archive
  cloudwatch_log_group cloudwatch_log_stream cloudtrail_event_data_store prometheus_workspace grafana_workspace`;

/** From the resource pages of hashicorp/azurerm. */
const AZURE = `
  postgresql_flexible_server postgresql_flexible_server_database mysql_flexible_server mysql_flexible_database
  mssql_server mssql_database mssql_managed_instance mssql_managed_database cosmosdb_account cosmosdb_sql_database
  cosmosdb_sql_container cosmosdb_mongo_database cosmosdb_mongo_collection kusto_cluster kusto_database
  redis_cache managed_redis search_service
  storage_account storage_container storage_share storage_queue storage_table storage_data_lake_gen2_filesystem
  managed_disk netapp_volume snapshot recovery_services_vault data_protection_backup_vault
  key_vault key_vault_key key_vault_secret key_vault_managed_hardware_security_module container_registry
  servicebus_namespace servicebus_queue eventhub eventhub_namespace log_analytics_workspace`;

const KUBERNETES = "persistent_volume persistent_volume_v1 persistent_volume_claim persistent_volume_claim_v1";

const DATA_STORE_TYPES: ReadonlySet<string> = new Set(
  Object.entries({ aws: AWS, azurerm: AZURE, kubernetes: KUBERNETES }).flatMap(([provider, names]) =>
    names
      .trim()
      .split(/\s+/)
      .map((name) => `${provider}_${name}`),
  ),
);

/** Whether destroying a Terraform resource loses data. `attribute` reads its values in the state. */
export function destroyLosesData(type: string, attribute: (name: string) => unknown): boolean {
  if (!DATA_STORE_TYPES.has(type)) return false;
  // With this set, the provider only removes the resource from the state.
  if (attribute("skip_destroy") === true) return false;
  // A parameter that is not a secret is configuration.
  return type !== "aws_ssm_parameter" || !["String", "StringList"].includes(String(attribute("type")));
}
