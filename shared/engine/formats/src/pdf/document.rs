//! Draws the pages, several at once, and writes them with what they need.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use chrono::{Datelike, Timelike};
use flate2::Compression;
use pdf_writer::{Date, Filter, Finish, Name, Rect, Ref, TextStr, types::PageMode, writers};
use rayon::prelude::*;

use super::{
    block::Block,
    bookmarks,
    embedding::embed,
    file::{Deflater, File},
    images::{self, LOGO, glyph_name},
    page_painter::{self, Footer},
    pages::{Layout, Page},
    pen::Pen,
    table_painter::{TablePainter, WrappedCells},
    text_stream::font_name,
};
use crate::{DocumentInfo, blocking::Context, error::Result, pipeline::Sink};

const LEAVES_IN_BATCH: usize = 32;
const BATCHES_AT_ONCE: usize = 16;
/// The lowest level that makes a code of its own for each page, which the zero in every glyph's code repays.
const PAGE_COMPRESSION: Compression = Compression::new(2);
const LOGO_PIXELS: u32 = 800;

/// A glyph that is drawn as a picture, with its face.
type PictureGlyph = (usize, u16);

pub fn write(context: &Context, layout: &Layout<'_>, out: &Sink) -> Result<()> {
    let mut file = File::new(out);
    let (tree, resources) = (file.reserve(), file.reserve());
    let (mut leaves, mut pictures) = (Vec::new(), BTreeSet::new());
    for batches in batches(&layout.pages).chunks(BATCHES_AT_ONCE) {
        let drawn =
            batches.par_iter().with_max_len(1).map(|pages| draw(context, layout, pages)).collect::<Result<Vec<_>>>()?;
        for (pages, (streams, glyphs)) in batches.iter().zip(drawn) {
            pictures.extend(glyphs);
            let sheets = pages.iter().flat_map(|page| page.leaves.clone().map(|_| page.sheet));
            for (sheet, stream) in sheets.zip(streams) {
                let content = file.add(|chunk, id| _ = chunk.stream(id, &stream).filter(Filter::FlateDecode))?;
                leaves.push(file.add(|chunk, id| {
                    let mut leaf = chunk.page(id);
                    leaf.parent(tree).media_box(Rect::new(0.0, 0.0, sheet.width, sheet.height)).contents(content);
                    leaf.pair(Name(b"Resources"), resources);
                })?);
            }
        }
    }
    write_resources(&mut file, resources, layout, &pictures)?;
    file.write(tree, |chunk, id| _ = chunk.pages(id).count(leaves.len() as i32).kids(leaves.iter().copied()))?;
    let bookmarks = bookmarks::add(&mut file, &layout.bookmarks, &leaves)?;
    let (catalog, facts) = (add_catalog(&mut file, layout.info, tree, bookmarks)?, add_facts(&mut file, layout.info)?);
    file.finish(catalog, facts)
}

/// The pages that lie within one very tall row stay together, so that it is wrapped once for all of them.
fn batches<'p, 'a>(mut pages: &'p [Page<'a>]) -> Vec<&'p [Page<'a>]> {
    let is_within_row =
        |page: &Page<'_>| matches!(&page.stretches[..], [only] if only.first_line > 0 && only.lines.len() == 1);
    let mut batches = Vec::new();
    while let Some(first) = pages.first() {
        let is_past =
            |page: &Page<'_>| page.leaves.start >= first.leaves.start + LEAVES_IN_BATCH && !is_within_row(page);
        let (batch, rest) = pages.split_at(pages.iter().position(is_past).unwrap_or(pages.len()));
        batches.push(batch);
        pages = rest;
    }
    batches
}

/// The compressed operators of each leaf.
fn draw(context: &Context, layout: &Layout<'_>, pages: &[Page<'_>]) -> Result<(Vec<Vec<u8>>, BTreeSet<PictureGlyph>)> {
    let blocks = load_blocks(layout, pages)?;
    let (mut pen, mut footer, mut wrapped) = (Pen::new(layout.typesetter), Footer::default(), WrappedCells::new());
    let (mut deflater, mut operators, mut streams) = (Deflater::new(PAGE_COMPRESSION), Vec::new(), Vec::new());
    for (page, (band, leaf)) in
        pages.iter().flat_map(|page| page.leaves.clone().enumerate().map(move |each| (page, each)))
    {
        context.go_on()?;
        pen.page_height = page.sheet.height;
        let mut items = page.items.iter().filter(|_| band == 0).peekable();
        for stretch in
            page.stretches.iter().filter(|stretch| band < layout.tables[stretch.table].arrangement.bands.len())
        {
            // From the top down, which is the order in which text is copied.
            while let Some(item) = items.next_if(|(top, _)| *top < stretch.top) {
                page_painter::item(&mut pen, layout, page.sheet, item);
            }
            let locate = |row: usize| {
                let ((_, first_row), block) =
                    blocks.range(..=(stretch.table, row)).next_back().expect("its block was loaded");
                (block, row - first_row)
            };
            TablePainter::new(layout, stretch, band, &mut wrapped).draw(&mut pen, locate);
        }
        items.for_each(|item| page_painter::item(&mut pen, layout, page.sheet, item));
        footer.draw(&mut pen, layout, page, leaf);
        operators.clear();
        pen.finish_page(&mut operators);
        streams.push(deflater.deflate(&operators));
    }
    Ok((streams, pen.finish()))
}

/// By their table and first row.
fn load_blocks(layout: &Layout<'_>, pages: &[Page<'_>]) -> Result<BTreeMap<(usize, usize), Block>> {
    let mut blocks = BTreeMap::new();
    for stretch in pages.iter().flat_map(|page| &page.stretches) {
        for place in layout.tables[stretch.table].part.blocks_of(stretch.rows()) {
            if let Entry::Vacant(entry) = blocks.entry((stretch.table, place.rows.start)) {
                entry.insert(layout.content.load(place)?);
            }
        }
    }
    Ok(blocks)
}

/// The fonts and pictures, which all pages share.
fn write_resources(file: &mut File<'_>, id: Ref, layout: &Layout<'_>, glyphs: &BTreeSet<PictureGlyph>) -> Result<()> {
    let (mut fonts, mut pictures) = (Vec::new(), Vec::new());
    for (face, shaper) in layout.typesetter.shapers.iter().enumerate() {
        let used = shaper.used();
        if used.is_named {
            fonts.push((font_name(face), embed(file, shaper, &used)?));
        }
        let glyphs = glyphs.range((face, 0)..(face + 1, 0)).map(|(_, glyph)| *glyph);
        if glyphs.clone().next().is_some() {
            let added = images::add_glyphs(file, shaper.source, glyphs.clone())?;
            pictures.extend(glyphs.map(|glyph| glyph_name(face, glyph)).zip(added));
        }
    }
    if let Some(logo) = &layout.content.logo {
        pictures.push((LOGO.to_owned(), images::add_pixels(file, &logo.pixels(LOGO_PIXELS))?));
    }
    let describe = |chunk: &mut pdf_writer::Chunk, id| {
        let mut resources = chunk.indirect(id).start::<writers::Resources<'_>>();
        resources.fonts().pairs(fonts.iter().map(|(name, id)| (Name(name.as_bytes()), *id))).finish();
        resources.x_objects().pairs(pictures.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
    };
    file.write(id, describe).map(drop)
}

fn add_catalog(file: &mut File<'_>, info: &DocumentInfo, tree: Ref, bookmarks: Option<Ref>) -> Result<Ref> {
    file.add(|chunk, id| {
        let mut catalog = chunk.indirect(id).start::<writers::Catalog<'_>>();
        catalog.pages(tree);
        if let Some(bookmarks) = bookmarks {
            catalog.outlines(bookmarks).page_mode(PageMode::UseOutlines);
        }
        if let Some(locale) = &info.language.locale {
            catalog.lang(TextStr(&locale.to_string()));
        }
    })
}

fn add_facts(file: &mut File<'_>, info: &DocumentInfo) -> Result<Ref> {
    let at = info.made_at;
    let day = Date::new(at.year() as u16).month(at.month() as u8).day(at.day() as u8);
    let made = day.hour(at.hour() as u8).minute(at.minute() as u8).second(at.second() as u8).utc_offset_hour(0);
    file.add(|chunk, id| {
        let mut facts = chunk.indirect(id).start::<writers::DocumentInfo<'_>>();
        facts.title(TextStr(&info.title)).creator(TextStr("reportq")).creation_date(made);
    })
}
