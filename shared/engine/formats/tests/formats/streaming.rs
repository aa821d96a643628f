use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use arrow::array::Int64Array;
use futures::{StreamExt, stream};
use reportq_catalog::Format;
use reportq_failure::{ErrorCode, Failure};
use tokio::sync::mpsc;

use crate::support::{column, draft, texts, try_file, write};

#[tokio::test(flavor = "multi_thread")]
async fn rows_keep_their_order_whatever_the_size_of_the_batches() {
    let ends = [0, 150_000, 150_000, 150_001, 150_040, 220_000, 220_002];
    let batches: Vec<_> = ends.windows(2).map(|span| column(Int64Array::from_iter_values(span[0]..span[1]))).collect();
    let file = String::from_utf8(try_file(draft(Format::Csv, ""), &batches).await.unwrap()).unwrap();
    assert!(file.lines().skip(1).map(|line| line.parse::<i64>().unwrap()).eq(0..220_002));
}

#[tokio::test]
async fn a_source_that_fails_late_fails_the_file() {
    for format in Format::all().filter(|format| *format != Format::Docx) {
        let (batch, (out, _parts)) = (texts(&["a"]), mpsc::channel(100));
        let outcome = write(
            draft(format, ""),
            batch.schema(),
            stream::iter([Ok(batch), Err(Failure::new(ErrorCode::BadData, "lost"))]).boxed(),
            out,
        )
        .await;
        assert!(matches!(outcome, Err(failure) if failure.detail == "lost"), "{format}");
    }
}

/// The paused clock moves on only once every task is idle.
#[tokio::test(start_paused = true)]
async fn a_stalled_upload_stops_the_reading() {
    for format in [Format::Csv, Format::Xlsx, Format::Html, Format::Jsonl] {
        let (batch, pulled) = (column(Int64Array::from_iter_values(0..10_000)), Arc::new(AtomicUsize::new(0)));
        let (schema, counter, (out, parts)) = (batch.schema(), pulled.clone(), mpsc::channel(1));
        let endless = stream::repeat(Ok(batch)).inspect(move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
        let writing = tokio::spawn(write(draft(format, ""), schema, endless.boxed(), out));
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert!(pulled.load(Ordering::Relaxed) < 40, "{format}");
        drop(parts);
        assert!(
            matches!(writing.await.unwrap(), Err(failure) if failure.code == ErrorCode::StorageUnavailable),
            "{format}"
        );
    }
}

#[tokio::test]
async fn a_batch_of_long_texts_is_written_in_small_parts() {
    let (batch, (out, mut parts)) = (texts(&["x".repeat(20_000).as_str(); 1000]), mpsc::channel(100));
    write(draft(Format::Jsonl, ""), batch.schema(), stream::iter([Ok(batch)]).boxed(), out).await.unwrap();
    let sizes: Vec<_> = std::iter::from_fn(|| parts.try_recv().ok()).map(|part| part.len()).collect();
    assert!(sizes.len() >= 10 && sizes.iter().all(|size| *size < 3 << 20), "{sizes:?}");
}
