//! Makes Arrow arrays of a database's cells. An error says what the column holds that it cannot.

use std::{borrow::Cow, sync::Arc};

use datafusion::arrow::{
    array::{ArrayRef, BinaryBuilder, PrimitiveBuilder, StringArray, StringBuilder},
    datatypes::{ArrowPrimitiveType, DataType, i256},
};

use super::block::Cell;

pub type Decoded = Result<ArrayRef, String>;

pub const OUT_OF_RANGE: &str = "a value that is out of range";
const NOT_TEXT: &str = "bytes that are not UTF-8";

/// The error is the first cell that `read` refuses.
#[inline]
pub fn primitives<'a, T: ArrowPrimitiveType>(
    cells: &[Cell<'a>],
    data_type: &DataType,
    read: impl Fn(&[u8]) -> Option<T::Native>,
) -> Result<ArrayRef, &'a [u8]> {
    let mut values = PrimitiveBuilder::<T>::with_capacity(cells.len()).with_data_type(data_type.clone());
    for cell in cells {
        values.append_option(cell.map(|bytes| read(bytes).ok_or(bytes)).transpose()?);
    }
    Ok(Arc::new(values.finish()))
}

pub fn strings(cells: &[Cell], spell: impl Fn(&[u8]) -> Option<Cow<str>>) -> Decoded {
    let mut texts = StringBuilder::with_capacity(cells.len(), cells.iter().flatten().map(|bytes| bytes.len()).sum());
    for cell in cells {
        texts.append_option(cell.map(|bytes| spell(bytes).ok_or(NOT_TEXT)).transpose()?);
    }
    Ok(Arc::new(texts.finish()))
}

/// Checks the whole column at once, which is quicker than cell by cell.
pub fn texts(cells: &[Cell]) -> Decoded {
    let mut bytes = BinaryBuilder::with_capacity(cells.len(), cells.iter().flatten().map(|bytes| bytes.len()).sum());
    cells.iter().for_each(|cell| bytes.append_option(*cell));
    Ok(Arc::new(StringArray::try_from_binary(bytes.finish()).map_err(|_| NOT_TEXT)?))
}

pub fn utf8(bytes: &[u8]) -> Option<Cow<'_, str>> {
    str::from_utf8(bytes).ok().map(Cow::from)
}

/// Widened by its digits, so that 19.99 stays 19.99 in a sum.
pub fn widened(real: f32) -> Option<f64> {
    real.to_string().parse().ok()
}

/// Whether a decimal such as `-12.5` is negative, and its digits with `scale` of them after the point.
#[inline]
fn digits(text: &[u8], scale: usize) -> Option<(bool, impl Iterator<Item = u8>)> {
    let (is_negative, size) = text.strip_prefix(b"-").map_or((false, text), |size| (true, size));
    let point = size.iter().position(|byte| *byte == b'.').unwrap_or(size.len());
    let (whole, fraction) = (&size[..point], size.get(point + 1..).unwrap_or_default());
    let written = whole.iter().chain(fraction).map(|byte| byte.wrapping_sub(b'0'));
    let padding = std::iter::repeat_n(0, scale.checked_sub(fraction.len())?);
    (!whole.is_empty()).then(|| (is_negative, written.chain(padding)))
}

/// The number times ten to the `scale`, if that is whole and has at most 38 digits.
#[inline]
pub fn scaled(text: &[u8], scale: usize) -> Option<i128> {
    const HAS_38_DIGITS: i128 = 10_i128.pow(37);
    let (is_negative, mut digits) = digits(text, scale)?;
    // Most fit 64 bits, which are quicker.
    if text.len() + scale <= 18 {
        let size = digits.try_fold(0, |size: i64, digit| (digit < 10).then(|| size * 10 + i64::from(digit)))?;
        return Some(if is_negative { -size } else { size }.into());
    }
    let append = |size: i128, digit: u8| (digit < 10 && size < HAS_38_DIGITS).then(|| size * 10 + i128::from(digit));
    digits.try_fold(0, append).map(|size| if is_negative { -size } else { size })
}

pub fn scaled_wide(text: &[u8], scale: usize) -> Option<i256> {
    let (is_negative, mut digits) = digits(text, scale)?;
    let append = |size: i256, digit: u8| {
        size.checked_mul(10.into())?.checked_add(i32::from(Some(digit).filter(|digit| *digit < 10)?).into())
    };
    digits.try_fold(i256::ZERO, append).map(|size| if is_negative { -size } else { size })
}
