use std::sync::Arc;

use arrow::{
    array::*,
    buffer::ScalarBuffer,
    compute::cast,
    datatypes::{DataType, Field, Int8Type, Int32Type, IntervalDayTime, IntervalMonthDayNano, UnionFields, i256},
};
use reportq_catalog::Format;

use crate::support::{column, draft, shown, text_file, try_file};

/// 2026-01-01T17:00:00Z.
const EVENING: i64 = 1_767_286_800;

fn decimal(units: i128, scale: i8) -> ArrayRef {
    Arc::new(Decimal128Array::from(vec![units]).with_precision_and_scale(38, scale).unwrap())
}

fn as_type(array: impl Array, to: DataType) -> ArrayRef {
    cast(&array, &to).unwrap()
}

fn item(data_type: DataType) -> Arc<Field> {
    Arc::new(Field::new_list_field(data_type, true))
}

fn lists() -> ListArray {
    let rows = [Some(vec![Some(9)]), Some(vec![Some(1), None])];
    ListArray::from_iter_primitive::<Int32Type, _, _>(rows).slice(1, 1)
}

fn map() -> ArrayRef {
    let mut map = MapBuilder::new(None, Int32Builder::new(), StringViewBuilder::new());
    map.keys().append_value(7);
    map.values().append_value("a\"b");
    map.append(true).unwrap();
    Arc::new(map.finish())
}

fn union() -> ArrayRef {
    let fields = [Field::new("n", DataType::Int32, true), Field::new("d", DataType::Date32, true)];
    let children: Vec<ArrayRef> = vec![Arc::new(Int32Array::from(vec![1])), Arc::new(Date32Array::from(vec![1]))];
    let fields = UnionFields::try_new([3, 5], fields).unwrap();
    Arc::new(UnionArray::try_new(fields, ScalarBuffer::from(vec![5]), None, children).unwrap())
}

/// One value of every Arrow type, and its text in Bangkok.
fn every_type() -> Vec<(ArrayRef, &'static str)> {
    let text = || StringArray::from(vec!["001234567"]);
    let zoned = || TimestampSecondArray::from(vec![EVENING]).with_timezone("America/Lima");
    let wide = Decimal256Array::from(vec![i256::from_i128(i128::MAX) * i256::from_i128(-10)]);
    let runs = RunArray::<Int32Type>::try_new(&Int32Array::from(vec![1]), &text()).unwrap();
    let record = StructArray::try_from(vec![("at", Arc::new(zoned()) as ArrayRef), ("sum", decimal(150, 2))]).unwrap();
    vec![
        (Arc::new(NullArray::new(1)), ""),
        (Arc::new(BooleanArray::from(vec![true])), "true"),
        (Arc::new(Int8Array::from(vec![-42])), "-42"),
        (Arc::new(Int64Array::from(vec![i64::MIN])), "-9223372036854775808"),
        (Arc::new(UInt64Array::from(vec![u64::MAX])), "18446744073709551615"),
        (Arc::new(Float32Array::from(vec![0.1])), "0.1"),
        (as_type(Float32Array::from(vec![1.5]), DataType::Float16), "1.5"),
        (Arc::new(Float64Array::from(vec![1e-7])), "0.0000001"),
        (Arc::new(Float64Array::from(vec![1e21])), "1000000000000000000000.0"),
        (Arc::new(Float64Array::from(vec![1e300])), "1e300"),
        (Arc::new(Float64Array::from(vec![f64::NEG_INFINITY])), "-Infinity"),
        (Arc::new(Float64Array::from(vec![f64::NAN])), "NaN"),
        (decimal(0, 15), "0.000000000000000"),
        (decimal(-5, 2), "-0.05"),
        (decimal(-5, 20), "-0.00000000000000000005"),
        (decimal(i64::MIN.into(), 18), "-9.223372036854775808"),
        (decimal(12, -3), "12000"),
        (Arc::new(Decimal32Array::from(vec![125]).with_precision_and_scale(5, 2).unwrap()), "1.25"),
        (Arc::new(wide.with_precision_and_scale(76, 2).unwrap()), "-17014118346046923173168730371588410572.70"),
        (as_type(text(), DataType::LargeUtf8), "001234567"),
        (as_type(text(), DataType::Utf8View), "001234567"),
        (Arc::new(DictionaryArray::<Int8Type>::from_iter([Some("a")])), "a"),
        (Arc::new(DictionaryArray::new(Int8Array::from(vec![0]), Arc::new(StringArray::new_null(1)))), ""),
        (Arc::new(DictionaryArray::new(Int8Array::from(vec![0]), Arc::new(zoned()))), "2026-01-02 00:00:00"),
        (Arc::new(runs), "001234567"),
        (Arc::new(BinaryViewArray::from_iter_values([[0u8, 255]])), "00ff"),
        (Arc::new(FixedSizeBinaryArray::try_from_iter([[1u8, 2]].into_iter()).unwrap()), "0102"),
        (Arc::new(Date32Array::from(vec![-719_162])), "0001-01-01"),
        (Arc::new(Date32Array::from(vec![i32::MAX])), "+5881580-07-11"),
        (Arc::new(Date64Array::from(vec![-86_400_000])), "1969-12-31"),
        (Arc::new(Time32SecondArray::from(vec![3723])), "01:02:03"),
        (Arc::new(Time64MicrosecondArray::from(vec![1])), "00:00:00.000001"),
        (Arc::new(zoned()), "2026-01-02 00:00:00"),
        (Arc::new(TimestampSecondArray::from(vec![EVENING])), "2026-01-01 17:00:00"),
        (Arc::new(TimestampNanosecondArray::from(vec![-1])), "1969-12-31 23:59:59.999999999"),
        (Arc::new(DurationMillisecondArray::from(vec![-93_784_500])), "-26:03:04.500"),
        (Arc::new(IntervalYearMonthArray::from(vec![14])), "1 year 2 months"),
        (Arc::new(IntervalDayTimeArray::from(vec![IntervalDayTime::new(3, 1000)])), "3 days 00:00:01"),
        (Arc::new(IntervalMonthDayNanoArray::from(vec![IntervalMonthDayNano::ZERO])), "00:00:00"),
        (Arc::new(lists()), "[1,null]"),
        (as_type(lists(), DataType::FixedSizeList(item(DataType::Int32), 2)), "[1,null]"),
        (as_type(lists(), DataType::ListView(item(DataType::Int32))), "[1,null]"),
        (Arc::new(record), r#"{"at":"2026-01-02T00:00:00+07:00","sum":1.50}"#),
        (map(), r#"{"7":"a\"b"}"#),
        (union(), "1970-01-02"),
    ]
}

#[tokio::test]
async fn every_arrow_type_has_its_text() {
    for (array, expected) in every_type() {
        assert_eq!(shown("", &[column(array.clone())]).await, [expected], "{}", array.data_type());
    }
}

#[tokio::test]
async fn every_format_takes_every_arrow_type_and_its_null() {
    let arrays: Vec<_> = every_type().into_iter().map(|(array, _)| array).collect();
    let nulls = arrays.iter().map(|array| new_null_array(array.data_type(), 1)).collect();
    let batches = [arrays, nulls].map(|arrays: Vec<ArrayRef>| {
        RecordBatch::try_from_iter_with_nullable(arrays.into_iter().map(|array| ("v", array, true))).unwrap()
    });
    for format in Format::all().filter(|format| *format != Format::Docx) {
        let file = try_file(draft(format, ""), &batches).await.unwrap_or_else(|error| panic!("{format}: {error}"));
        assert!(!file.is_empty(), "{format}");
    }
    assert!(shown("", &batches[1..]).await.iter().all(String::is_empty));
}

#[tokio::test]
async fn json_lines_keeps_columns_that_share_a_name() {
    let values = [decimal(10i128.pow(30) + 1, 2), Arc::new(Float64Array::from(vec![f64::NAN])), Arc::new(lists())];
    let batch = RecordBatch::try_from_iter(["id", "id", "id_2"].into_iter().zip(values)).unwrap();
    let expected = "{\"id\":10000000000000000000000000000.01,\"id_3\":\"NaN\",\"id_2\":[1,null]}\n";
    assert_eq!(text_file(Format::Jsonl, "", batch).await, expected);
}

#[tokio::test]
async fn every_day_of_four_centuries_agrees_with_chrono() {
    let days = -73_100..73_100;
    let file = text_file(Format::Csv, "", column(Date32Array::from_iter_values(days.clone()))).await;
    assert!(file.lines().skip(1).eq(days.map(|day| chrono::NaiveDate::from_epoch_days(day).unwrap().to_string())));
}
