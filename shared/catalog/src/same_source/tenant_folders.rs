//! Where each tenant has a folder of its own, only the path keeps tenants apart. So no other path may lead there.

use super::NamedSource;
use crate::{
    paths::{self, is_glob},
    per_tenant::is_in_tenant_name,
};

impl NamedSource<'_> {
    pub(super) fn conflict_over_tenants_folders(&self, other: &NamedSource) -> Option<&'static str> {
        if self.enters_folders_of(other) {
            let why = "where each tenant has its own files. Put the tenant in this path too. If these files are no \
                       tenant's, move them, or narrow that table's path";
            return Some(why);
        }
        if self.borrows_rule_of(other) {
            let why = "or take a rule that is meant for that table, where each tenant has its own files. Put the tenant \
                       in this path too, or in the table's rule. If no file here is one tenant's, give this table another name";
            return Some(why);
        }
        let has_other_segment = self.has_tenant_elsewhere_than(other) || other.has_tenant_elsewhere_than(self);
        if has_other_segment && self.may_overlap(other) {
            return Some("which has the tenant in another segment of its path. Put it in the same one");
        }
        if self.takes_a_folder_of(other) {
            let why = "which may have several tenants' rows in one folder. Put the tenant in both paths, or in neither";
            return Some(why);
        }
        None
    }

    /// Whether it may read files in the folders that `other` gives to tenants, without naming the tenant itself. No rule
    /// makes that safe, since keys may start again in each folder, and a rule may be meant for one folder at a time.
    fn enters_folders_of(&self, other: &NamedSource) -> bool {
        let Some(at) = other.tenant_segment.filter(|_| self.tenant_segment.is_none()) else { return false };
        let has_fixed_depth = !self.path.iter().take(at).any(|name| name == "**");
        if has_fixed_depth && self.path.get(at).is_some_and(|name| !may_be_a_tenant(name)) {
            return false;
        }
        let is_below_a_folder = self.path.len() > at + 1 && paths::may_overlap(&self.path, &other.path[..=at]);
        // Under another name, a fixed folder may hold other files. No tenant can then take that folder.
        let is_meant_for_tenants = || self.key == other.key || self.path[..=at].iter().any(|name| is_glob(name));
        self.may_overlap(other) || (is_below_a_folder && is_meant_for_tenants())
    }

    /// Whether a tenant could have, as its own, a folder in which `other` reads several tenants' rows. A folder that
    /// `other` names, or picks by a glob other than `*`, is already taken.
    fn takes_a_folder_of(&self, other: &NamedSource) -> bool {
        let is_any_folder = |at: usize| other.path.get(at).is_none_or(|name| name.trim_matches('*').is_empty());
        other.definition.is_restricted()
            && other.tenant_segment.is_none()
            && self.tenant_segment.is_some_and(is_any_folder)
            && self.may_overlap(other)
    }

    /// Whether it has a rule that may be meant only for the tenant's own files of `other`.
    fn borrows_rule_of(&self, other: &NamedSource) -> bool {
        other.tenant_segment.is_some()
            && self.tenant_segment.is_none()
            && self.key == other.key
            && self.rules.iter().any(|rule| !rule.is_in_definition)
            && !self.has_rule_by_tenant()
    }

    /// Whether both paths name the tenant, but this one has a glob where the other has the tenant.
    fn has_tenant_elsewhere_than(&self, other: &NamedSource) -> bool {
        let segments = self.tenant_segment.zip(other.tenant_segment);
        segments.is_some_and(|(own, at)| own != at && self.path.get(at).is_some_and(|name| is_glob(name)))
    }
}

/// Whether a segment of a path, which may be a glob, could stand for the folder of a tenant.
fn may_be_a_tenant(segment: &str) -> bool {
    segment.contains(['[', '{']) || segment.chars().all(|c| is_in_tenant_name(c) || c == '*' || c == '?')
}
