use arrow::array::{Decimal128Array, Float64Array, Int64Array, TimestampMillisecondArray};
use reportq_catalog::Definition;

use crate::support::{column, shown};

fn with_format(format: &str) -> String {
    format!("[columns.v]\nformat = '''{format}'''")
}

#[tokio::test]
async fn numbers_round_as_in_a_spreadsheet() {
    let cases = [
        ("#,##0.00", 1_234_567.891, "1,234,567.89"),
        ("#,##0.00", 999.995, "1,000.00"),
        ("0.00", 1.005, "1.01"),
        ("0.00", -0.001, "0.00"),
        ("$#,##0", -1234.5, "-$1,235"),
        ("#,##0.00;(#,##0.00)", -5.0, "(5.00)"),
        ("0.0%", 0.1234, "12.3%"),
        ("0.0\"%\"", 12.34, "12.3%"),
        ("0.0#", 2.0, "2.0"),
        ("00000", 42.0, "00042"),
        ("#.##0,00 €", 1234.5, "1.234,50 €"),
        ("#.##0", 1234.0, "1.234"),
        ("0.000", 1234.0, "1234.000"),
        ("# ##0,0 kg", 1234.56, "1 234,6 kg"),
        ("0.00", f64::NAN, "NaN"),
    ];
    for (format, number, expected) in cases {
        assert_eq!(
            shown(&with_format(format), &[column(Float64Array::from(vec![number]))]).await,
            [expected],
            "{format}"
        );
    }
}

#[tokio::test]
async fn dates_tell_months_from_minutes() {
    let moment = [column(TimestampMillisecondArray::from(vec![1_767_287_109_250]).with_timezone("UTC"))];
    let cases = [
        ("dd/mm/yyyy hh:mm", "02/01/2026 00:05"),
        ("DD.MM.YY", "02.01.26"),
        ("dddd, d mmmm yyyy", "Friday, 2 January 2026"),
        ("ddd d mmm \"at\" h:mm AM/PM", "Fri 2 Jan at 12:05 AM"),
        ("mm:ss.00", "05:09.25"),
        ("yyyy年m月d日", "2026年1月2日"),
    ];
    for (format, expected) in cases {
        assert_eq!(shown(&with_format(format), &moment).await, [expected], "{format}");
    }
}

#[test]
fn a_format_that_would_differ_between_files_is_refused() {
    for format in
        ["%Y-%m-%d", "{:.2f}", "%.2f", "0.00E+00", "[Pink]0", "[>5]0", "#,##0,", "money", "0;0.0", "", "\"open"]
    {
        let mistakes = Definition::parse("test", &format!("sql = 'select 1'\n{}", with_format(format))).unwrap_err();
        assert!(mistakes[0].line == 3 && mistakes[0].message.contains("is not a format"), "{format}: {}", mistakes[0]);
    }
}

#[tokio::test]
async fn totals_are_exact_across_batches() {
    let total = async |kind: &str, batches: &[_]| {
        shown(&format!("[columns.v]\ntotal = '{kind}'"), batches).await.pop().unwrap()
    };
    let whole = [vec![Some(1), None], vec![Some(-3), Some(4)]].map(|numbers| column(Int64Array::from(numbers)));
    for (kind, expected) in
        [("sum", "2"), ("average", "avg 0.67"), ("min", "min -3"), ("max", "max 4"), ("count", "count 3")]
    {
        assert_eq!(total(kind, &whole).await, expected);
    }
    let largest = Decimal128Array::from(vec![10i128.pow(38) - 1; 3]).with_precision_and_scale(38, 2).unwrap();
    assert_eq!(total("sum", &[column(largest)]).await, "2999999999999999999999999999999999999.97");
    assert_eq!(total("sum", &[column(Float64Array::from(vec![0.1; 1000]))]).await, "100.0");
}
