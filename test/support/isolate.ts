// No test, and nothing that a test starts, sees the developer's cloud, cluster or proxy.
const INHERITED = /^(AWS_|TF_|HELM_|KUBECONFIG$|SLIPWAY_(?!HOME$|TEST_)|(HTTPS?|ALL|NO)_PROXY$)/i;

for (const name of Object.keys(process.env)) if (INHERITED.test(name)) delete process.env[name];

Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  KUBECONFIG: "/dev/null",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  CHECKPOINT_DISABLE: "1",
  // The AWS provider spends a fifth of its start collecting garbage, and the tests start it hundreds of times.
  GOGC: "400",
  NO_COLOR: "1",
});
