//! Expressions that give a value.

use datafusion::logical_expr::Operator;
use sqlparser::ast::{
    self, AccessExpr, BinaryOperator, CastKind, CeilFloorKind, Subscript, TrimWhereField, UnaryOperator,
};

use super::{Binder, literal};
use crate::{
    kernel,
    refusal::{Result, refuse},
    value::{Kind, Value},
};

impl Binder<'_> {
    pub(super) fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Vec<Value>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    #[recursive::recursive]
    pub(super) fn value(&mut self, expr: &ast::Expr) -> Result<Value> {
        let level = self.level();
        let grouping = level.grouping.as_ref().filter(|grouping| grouping.may_have(expr));
        if let Some(key) = grouping.and_then(|grouping| grouping.find(&level.scope.signature(expr))) {
            return Ok(key.clone());
        }
        let value = self.unblamed(expr);
        // The item that a `*` stands for has no text of its own.
        let value = if super::scope::is_position(expr) { value? } else { self.blame(expr, value)? };
        kernel::locate(&value.expr, self.line);
        Ok(value)
    }

    fn unblamed(&mut self, expr: &ast::Expr) -> Result<Value> {
        use ast::Expr::*;
        match expr {
            Identifier(name) => self.column(std::slice::from_ref(name)),
            CompoundIdentifier(parts) => self.column(parts),
            CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            Nested(inner) => self.value(inner),
            Value(literal) => self.literal(literal),
            TypedString(typed) => {
                self.literal(&typed.value).and_then(|text| self.library.cast(text, &literal::target(&typed.data_type)?))
            }
            Interval(interval) => self.interval(interval),
            Cast { kind, expr, data_type, format: None } => {
                let (value, target) = (self.value(expr)?, literal::target(data_type)?);
                if matches!(kind, CastKind::TryCast | CastKind::SafeCast) {
                    self.library.try_cast(value, &target)
                } else {
                    self.library.cast(value, &target)
                }
            }
            UnaryOp { op, expr } => self.unary(op, expr),
            BinaryOp { left, op, right } => self.binary(left, op, right),
            Function(call) => self.call(call),
            Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Subquery(query) => self.scalar(query),
            Array(array) => self.values(&array.elem).and_then(|items| self.library.array_of(items)),
            Tuple(fields) | Struct { values: fields, .. } => self.named("struct", fields),
            Dictionary(fields) => {
                let values = self.values(fields.iter().map(|field| &*field.value))?;
                let pairs = fields
                    .iter()
                    .zip(values)
                    .flat_map(|(field, value)| [crate::value::Value::quoted(&field.key.value), value]);
                self.library.call("named_struct", pairs.collect::<Vec<_>>())
            }
            Collate { .. } => refuse!("`collate` goes only at the end of a key of `order by`"),
            _ => self.keyword_call(expr).unwrap_or_else(|| self.predicate(expr).map(crate::value::Value::condition)),
        }
    }

    pub(super) fn named<'e>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Value> {
        let arguments = self.values(arguments)?;
        self.function(name, arguments)
    }

    /// The functions that SQL spells with words between their arguments.
    fn keyword_call(&mut self, expr: &ast::Expr) -> Option<Result<Value>> {
        use ast::Expr::*;
        const PLAIN: CeilFloorKind = CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        let (name, arguments): (_, Vec<&ast::Expr>) = match expr {
            Extract { field, expr, .. } => {
                let field = crate::value::Value::quoted(field.to_string().trim_matches('\''));
                return Some(self.value(expr).and_then(|value| self.library.call("extract ", [field, value])));
            }
            AtTimeZone { timestamp, time_zone } => ("timezone", vec![time_zone, timestamp]),
            Ceil { expr, field } if *field == PLAIN => ("ceil", vec![expr]),
            Floor { expr, field } if *field == PLAIN => ("floor", vec![expr]),
            Position { expr, r#in } => ("strpos", vec![r#in, expr]),
            Substring { expr, substring_from: None, substring_for: Some(count), .. } => ("left", vec![expr, count]),
            Substring { expr, substring_from, substring_for, .. } => (
                "substr",
                [Some(&**expr), substring_from.as_deref(), substring_for.as_deref()].into_iter().flatten().collect(),
            ),
            Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                ("overlay", [&**expr, overlay_what, overlay_from].into_iter().chain(overlay_for.as_deref()).collect())
            }
            Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    _ => "btrim",
                };
                (
                    name,
                    std::iter::once(&**expr)
                        .chain(trim_what.as_deref())
                        .chain(trim_characters.iter().flatten())
                        .collect(),
                )
            }
            _ => return None,
        };
        Some(self.named(name, arguments))
    }

    fn unary(&mut self, operator: &UnaryOperator, operand: &ast::Expr) -> Result<Value> {
        match (operator, operand) {
            // In PostgreSQL a sign binds more tightly than `^`.
            (UnaryOperator::Minus, ast::Expr::BinaryOp { left, op: BinaryOperator::PGExp, right }) => {
                let operands = [self.unary(operator, left)?, self.value(right)?];
                self.library.call("^", operands)
            }
            (UnaryOperator::Not, _) => Ok(Value::condition(!self.condition(operand)?)),
            (UnaryOperator::Plus, _) => self.value(operand),
            (UnaryOperator::Minus, _) => self.named("-", [operand]),
            (UnaryOperator::BitwiseNot, _) => self.named("~", [operand]),
            _ => refuse!("there is no operator `{operator}`; write a function such as `abs` or `sqrt`"),
        }
    }

    fn binary(&mut self, left: &ast::Expr, operator: &BinaryOperator, right: &ast::Expr) -> Result<Value> {
        if let Some(condition) = self.logical_operator(left, operator, right) {
            return condition.map(Value::condition);
        }
        let (symbol, a, b) = (operator.to_string(), self.value(left)?, self.value(right)?);
        let operands = (a.is_whole() && b.is_whole() && matches!(symbol.as_str(), "/" | "%"))
            .then(|| [a.expr.clone(), b.expr.clone()]);
        match symbol.as_str() {
            "/" => self.quotients.extend(operands.map(|operands| (operands, self.line))),
            "%" => self.remainders.extend(operands),
            _ if !self.library.has_operator(&symbol) => {
                refuse!("there is no operator `{symbol}`; write it with a function, such as `div` or `starts_with`")
            }
            _ => {}
        }
        self.library.arithmetic(&symbol, a, b)
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Value> {
        let operand = operand.map(|operand| self.value(operand)).transpose()?;
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for branch in branches {
            conditions.push(match &operand {
                Some(operand) => self
                    .value(&branch.condition)
                    .and_then(|value| self.library.compare(Operator::Eq, operand.clone(), value))?,
                None => self.condition(&branch.condition)?,
            });
            results.push(self.value(&branch.result)?);
        }
        results.push(otherwise.map_or(Ok(Value::null()), |otherwise| self.value(otherwise))?);
        self.library.case(conditions, results)
    }

    fn access(&mut self, root: &ast::Expr, chain: &[AccessExpr]) -> Result<Value> {
        // The parser splits `o.tags[1]` after `o`.
        let mut parts = super::scope::name_parts(root).unwrap_or_default().to_vec();
        let dotted = chain.iter().map_while(|step| {
            if let AccessExpr::Dot(ast::Expr::Identifier(name)) = step { Some(name.clone()) } else { None }
        });
        let names: Vec<_> = dotted.filter(|_| !parts.is_empty()).collect();
        let steps = &chain[names.len()..];
        parts.extend(names);
        let root = if parts.len() > 1 { self.value(&ast::Expr::CompoundIdentifier(parts))? } else { self.value(root)? };
        steps.iter().try_fold(root, |value, step| match step {
            AccessExpr::Dot(ast::Expr::Identifier(field)) => self.subscript(value, Value::quoted(&field.value)),
            AccessExpr::Subscript(Subscript::Index { index }) => {
                self.value(index).and_then(|index| self.subscript(value, index))
            }
            AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                let mut bound = |bound: &Option<ast::Expr>, open: i64| {
                    bound.as_ref().map_or(Ok(Value::literal(open)), |bound| self.value(bound))
                };
                let (first, last) = (bound(lower_bound, 1)?, bound(upper_bound, i64::MAX)?);
                self.library.slice(value, first, last)
            }
            _ => refuse!("write a field as `x['name']`, an item as `x[1]`, and a slice as `x[1:3]`"),
        })
    }

    pub(super) fn subscript(&self, value: Value, index: Value) -> Result<Value> {
        match value.kind {
            _ if value.storage.is_null() => Ok(value),
            Kind::Array => self.library.item_at(value, index),
            Kind::Record => self.library.field(value, index),
            _ => self.library.call("->", [value, index]),
        }
    }
}
