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
}
