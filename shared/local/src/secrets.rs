use async_trait::async_trait;
use reportq_failure::{ErrorCode, Failure};
use reportq_reports::Secrets;

/// The secret `shop-db` is the variable `REPORTQ_SECRET_SHOP_DB`.
pub struct EnvSecrets;

#[async_trait]
impl Secrets for EnvSecrets {
    async fn get(&self, name: &str) -> Result<String, Failure> {
        let suffix = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
        let variable = format!("REPORTQ_SECRET_{suffix}");
        let missing =
            || Failure::new(ErrorCode::SecretMissing, format!("the secret `{name}` is not set; put it in {variable}"));
        std::env::var(&variable).ok().filter(|value| !value.is_empty()).ok_or_else(missing)
    }

    /// A variable's name keeps neither letter case nor the difference between `-` and `_`. So a tenant that has a
    /// capital or an `_` is written as `--` and its bytes in hex, and so is one that could be taken for that form.
    fn spell_tenant(&self, tenant: &str) -> String {
        let is_plain = !tenant.starts_with('-') && !tenant.contains(|c: char| c == '_' || c.is_uppercase());
        if is_plain { tenant.to_owned() } else { format!("--{}", hex::encode(tenant)) }
    }
}
