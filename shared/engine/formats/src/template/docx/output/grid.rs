use std::mem;

use reportq_failure::ErrorCode;

use crate::error::{Result, WriteError};

/// Word refuses a file with more.
const MAX_COLUMNS: usize = 63;

/// The columns of a table, which are known only at its end.
pub struct Grid {
    /// Where it belongs in the XML.
    at: usize,
    width: f32,
    /// The widths in the row at hand, and in the longest so far.
    row: Vec<f32>,
    longest: Vec<f32>,
    /// Where each span belongs, and how many columns it leaves to other cells.
    spans: Vec<(usize, usize)>,
}

impl Grid {
    pub fn new(at: usize, width: f32) -> Self {
        Self { at, width, row: Vec::new(), longest: Vec::new(), spans: Vec::new() }
    }

    pub fn add_cell(&mut self, widths: &[f32]) -> Result<()> {
        self.row.extend(widths.iter().map(|width| width.max(1.0)));
        if self.row.len() > MAX_COLUMNS {
            let why = format!("a table in Word has at most {MAX_COLUMNS} columns; ask for fewer, or for xlsx or pdf");
            return Err(WriteError::refused(ErrorCode::TooLarge, why));
        }
        Ok(())
    }

    pub fn end_row(&mut self) {
        let row = mem::take(&mut self.row);
        if row.len() > self.longest.len() {
            self.longest = row;
        }
    }

    pub fn add_span(&mut self, at: usize, others: usize) {
        self.spans.push((at, others));
    }

    pub fn write(self, xml: &mut Vec<u8>) {
        let (table, mut from) = (xml.split_off(self.at), self.at);
        let widths = if self.longest.is_empty() { vec![1.0] } else { self.longest };
        let scale = self.width / widths.iter().sum::<f32>();
        let columns: String =
            widths.iter().map(|width| format!(r#"<w:gridCol w:w="{:.0}"/>"#, width * scale)).collect();
        xml.extend(format!("<w:tblGrid>{columns}</w:tblGrid>").bytes());
        for (at, others) in self.spans {
            xml.extend_from_slice(&table[from - self.at..at - self.at]);
            xml.extend(format!(r#"<w:gridSpan w:val="{}"/>"#, widths.len().saturating_sub(others).max(1)).bytes());
            from = at;
        }
        xml.extend_from_slice(&table[from - self.at..]);
    }
}
