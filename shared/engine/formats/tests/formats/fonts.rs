use std::{fs, sync::Arc};

use reportq_catalog::Format;
use reportq_failure::ErrorCode;
use reportq_formats::fonts_to_publish;

use crate::support::{Files, draft, texts, try_file};

const TEMPLATE: &str = "template = 'templates/plain.typ'";

fn published() -> Arc<Files> {
    let fonts = fonts_to_publish();
    assert!(!fonts.is_empty(), "these tests need fonts-noto-cjk");
    let template = ("templates/plain.typ".to_owned(), Some(b"#sys.inputs.rows.first().v".to_vec()));
    Files::of(fonts.into_iter().map(|(path, file)| (path, Some(fs::read(file).unwrap()))).chain([template]))
}

#[tokio::test]
async fn a_published_font_is_fetched_only_when_a_character_needs_it() {
    for settings in ["", TEMPLATE] {
        for (text, fetches) in [("Æbleflæsk €5", 0), ("สวัสดี", 0), ("請求書", 1)] {
            let files = published();
            try_file(draft(Format::Pdf, settings).with_assets(files.clone()), &[texts(&[text])]).await.unwrap();
            let reads = files.reads.lock().unwrap();
            assert_eq!(reads.iter().filter(|path| path.starts_with("fonts/")).count(), fetches, "{text} {settings}");
        }
    }
}

#[tokio::test]
async fn a_file_that_fails_to_arrive_is_worth_another_attempt() {
    for (settings, path) in [("", "fonts/Brand.otf"), (TEMPLATE, "templates/plain.typ")] {
        let info = draft(Format::Pdf, settings).with_assets(Files::of([(path, None)]));
        assert!(
            matches!(try_file(info, &[texts(&["請"])]).await, Err(failure) if failure.code == ErrorCode::CatalogUnavailable),
            "{path}"
        );
    }
}
