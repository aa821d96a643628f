/// How a table's source depends on the caller's tenant.
#[derive(Clone, Debug)]
pub struct Tenancy {
    /// The parameter whose value is the tenant.
    pub parameter: String,
    /// The placeholder as it is written, with its braces.
    pub placeholder: String,
    /// The name of each tenant's schema, with the placeholder. A database of MySQL or Athena is a schema.
    pub schema: Option<String>,
    /// The `database` has the placeholder.
    pub is_in_database: bool,
    /// The tenant, once `Definition::for_tenant` has filled it in.
    pub tenant: Option<String>,
}

impl Tenancy {
    pub fn fill(&self, template: &str, tenant: &str) -> String {
        template.replace(&self.placeholder, tenant)
    }
}
