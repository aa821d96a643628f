use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use aws_config::SdkConfig;
use reportq_failure::causes;

/// A deployed stack, found through CloudFormation.
pub struct DeployedStack {
    pub config: SdkConfig,
    name: String,
    outputs: HashMap<String, String>,
}

impl DeployedStack {
    pub async fn find(name: &str) -> Result<Self> {
        let config = reportq_aws::sdk_config().await;
        config.region().context("no AWS region is set; set AWS_REGION, or give your profile one")?;
        let described = aws_sdk_cloudformation::Client::new(&config).describe_stacks().stack_name(name).send().await;
        let described = described.map_err(|error| anyhow!("cannot find the stack `{name}`: {}", causes(&error)))?;
        let outputs = described.stacks().iter().flat_map(|stack| stack.outputs());
        let outputs = outputs.filter_map(|output| output.output_key.clone().zip(output.output_value.clone())).collect();
        Ok(Self { config, name: name.to_owned(), outputs })
    }

    pub fn output(&self, key: &str) -> Result<&str> {
        let missing = || {
            format!("the stack `{}` has no output `{key}`; is it reportq's, and has it finished deploying?", self.name)
        };
        self.outputs.get(key).map(String::as_str).with_context(missing)
    }
}
