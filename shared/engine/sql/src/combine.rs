//! Joins and set operations that DataFusion plans without complaint and answers wrongly.

use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Join, JoinConstraint, JoinOperator, ObjectName, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, TableFactor, TableWithJoins,
    WildcardAdditionalOptions,
};
use reportq_table::{Result, SourceError};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Inner,
    Left,
    RightOrFull,
}

fn how(join: &Join) -> Option<(Side, &JoinConstraint)> {
    use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    match &join.join_operator {
        Join(on) | Inner(on) => Some((Side::Inner, on)),
        Left(on) | LeftOuter(on) => Some((Side::Left, on)),
        Right(on) | RightOuter(on) | FullOuter(on) => Some((Side::RightOrFull, on)),
        _ => None,
    }
}

fn joins(from: &[TableWithJoins]) -> Vec<(Side, &JoinConstraint)> {
    fn nested(relation: &TableFactor) -> Vec<(Side, &JoinConstraint)> {
        let TableFactor::NestedJoin { table_with_joins, .. } = relation else { return Vec::new() };
        joins(std::slice::from_ref(table_with_joins))
    }
    let joined =
        from.iter().flat_map(|table| &table.joins).flat_map(|join| how(join).into_iter().chain(nested(&join.relation)));
    from.iter().flat_map(|table| nested(&table.relation)).chain(joined).collect()
}

pub(crate) fn has_natural_join(select: &Select) -> bool {
    joins(&select.from).iter().any(|(_, on)| **on == JoinConstraint::Natural)
}

/// The key of `using` is always taken from the left, and by `*` from the table that is first by name. Either may be
/// the side that has no row.
pub(crate) fn keep_join_keys(select: &mut Select) -> Result<()> {
    let by_name = |side| {
        let shares_names = |on: &JoinConstraint| matches!(on, JoinConstraint::Using(_) | JoinConstraint::Natural);
        joins(&select.from).iter().any(|(each, on)| *each == side && shares_names(on))
    };
    if by_name(Side::RightOrFull) {
        return Err(SourceError::sql(
            "a right or full join needs `on a.key = b.key`; select its key as `coalesce(a.key, b.key)`",
        ));
    }
    let is_star = |item: &SelectItem| matches!(item, SelectItem::Wildcard(_));
    if let Some(at) = select.projection.iter().position(is_star).filter(|_| by_name(Side::Left)) {
        let is_plain = select.projection[at].to_string() == "*" && !has_natural_join(select);
        let stars = stars_of(&select.from).filter(|_| is_plain).ok_or_else(|| {
            SourceError::sql("`*` cannot tell this left join's keys apart; name the columns, or write `a.*`")
        })?;
        select.projection.splice(at..=at, stars);
    }
    Ok(())
}

/// `a.*, b.* exclude (key)`. `None` if a table has no name.
fn stars_of(from: &[TableWithJoins]) -> Option<Vec<SelectItem>> {
    let star = |relation: &TableFactor, on: Option<&JoinConstraint>| {
        let name: ObjectName = match relation {
            TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
                vec![alias.name.clone()].into()
            }
            TableFactor::Table { name, .. } => name.clone(),
            _ => return None,
        };
        let keys = if let Some(JoinConstraint::Using(keys)) = on {
            Some(ExcludeSelectItem::Multiple(keys.clone()))
        } else {
            None
        };
        let options = WildcardAdditionalOptions { opt_exclude: keys, ..Default::default() };
        Some(SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options))
    };
    let of_table = |table: &TableWithJoins| {
        let joined = table.joins.iter().map(|join| star(&join.relation, how(join).map(|(_, on)| on)));
        std::iter::once(star(&table.relation, None)).chain(joined).collect::<Vec<_>>()
    };
    from.iter().flat_map(of_table).collect()
}

/// They would ignore how often a row comes.
pub(crate) fn refuse_counted_sets(body: &SetExpr) -> Result<()> {
    match body {
        SetExpr::SetOperation { op, set_quantifier: SetQuantifier::All, .. } if *op != SetOperator::Union => {
            Err(SourceError::sql(format!(
                "`{op} ALL` is not supported; drop `ALL`, or number the repeats with `row_number()`"
            )))
        }
        SetExpr::SetOperation { left, right, .. } => refuse_counted_sets(left).and(refuse_counted_sets(right)),
        _ => Ok(()),
    }
}
