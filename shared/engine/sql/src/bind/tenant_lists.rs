//! Any report may be the list of a `for_each`, in which a column sets each row's tenant. If that column came from one
//! that reads two tenants as one, or a key paired it with the wrong recipient, one tenant's report would go to another.

use reportq_catalog::{ParamType, table::ColumnType};
use reportq_failure::ErrorCode;
use reportq_table::{SourceError, name};

use super::{
    Binder, Relation,
    lineage::{Origin, Tracer},
    stored_column,
};
use crate::refusal::Result;

/// The columns of a list that say where a row's report goes.
const RECIPIENT_COLUMNS: [&str; 2] = ["to", "filename"];

impl Binder<'_> {
    pub(super) fn check_tenants_stay_apart(&self, result: &Relation) -> Result<()> {
        let named = |key: &str| result.columns.iter().find(|output| name::key(&output.header) == key);
        let refused = |why| Err(SourceError::new(ErrorCode::BadDefinition, why).into());
        for (parameter, claim_type) in &self.run.definition.catalog_names.tenant_parameters {
            let Some(tenant) = named(parameter) else { continue };
            let tracer = Tracer::new(&self.lineage, self.library, result);
            let origin = tracer.origin_with_compared(&tenant.value.expr);
            if let Some(why) = self.why_tenants_may_merge(&origin, parameter, *claim_type) {
                return refused(format!(
                    "{why}. The result's `{}` depends on it, and is named like a claim's parameter, so a `for_each` could \
                     take tenants from it. If it does not hold tenants, select it under another name",
                    tenant.header
                ));
            }
            if self.is_for_one_tenant(parameter) {
                continue;
            }
            for recipient in RECIPIENT_COLUMNS.into_iter().filter_map(named) {
                let keys = tracer.origin_with_keys(&recipient.value.expr, &origin);
                let Some(why) = self.why_keys_may_merge(&keys) else { continue };
                return refused(format!(
                    "{why}. The result has `{}` and `{}`, so a `for_each` could send one tenant's report to another",
                    tenant.header, recipient.header
                ));
            }
        }
        Ok(())
    }

    fn why_tenants_may_merge(&self, origin: &Origin, parameter: &str, claim_type: ParamType) -> Option<String> {
        for (table, position) in &origin.columns {
            if let Err(why) = stored_column(&self.tables[table].columns[*position]).check_tells_apart(claim_type) {
                return Some(format!("`{table}` has tenants that cannot be told apart: {why}"));
            }
        }
        let why = "the SQL has tenants that cannot be told apart: it reads text as a number, so that 007 equals 7. Declare \
                   the tenant's columns as \"text\" in `columns`, and quote its constants";
        let may_merge = origin.reads_text_as_number && claim_type == ParamType::Text;
        (may_merge && !self.is_for_one_tenant(parameter)).then(|| why.to_owned())
    }

    /// Two spellings of a date or a boolean mean the same, so only numbers and text count.
    fn why_keys_may_merge(&self, keys: &Origin) -> Option<String> {
        for (table, position) in &keys.columns {
            let column = &self.tables[table].columns[*position];
            let mut declared = self.run.definition.tables.get(table).into_iter().flat_map(|table| table.columns.iter());
            let is_an_amount = declared.any(|(name, kind)| {
                name::key(name) == name::key(&column.name) && matches!(kind, ColumnType::Decimal(_))
            });
            if column.merges_spellings
                && !is_an_amount
                && (column.data_type.is_numeric() || column.data_type.is_string())
            {
                return Some(format!(
                    "the SQL matches rows or makes a recipient by `{table}.{}`, whose values are written in more than one \
                     way, so two keys may be read as one. In `columns`, declare it as \"text\", or as \"decimal\" if it \
                     is an amount",
                    column.name
                ));
            }
        }
        let why = "the SQL reads text as a number in a key or a recipient, so that the key 007 equals 7. Give both \
                   sides one type, as by declaring a column as \"text\" in `columns`";
        keys.reads_text_as_number.then(|| why.to_owned())
    }

    /// In such a report, the rules have removed the other tenants before the SQL converts anything.
    fn is_for_one_tenant(&self, parameter: &str) -> bool {
        let definition = &self.run.definition;
        definition.params.iter().any(|(name, param)| {
            let is_tenants = name::key(name) == parameter || param.claim.as_deref() == definition.tenant_claim();
            param.claim.is_some() && !param.list && is_tenants
        })
    }
}
