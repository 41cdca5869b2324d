//! A report as part of a web page. Its classes are those of the exported page's style sheet.

use maud::{Markup, html};

use super::{Block, Report, Span, Surface, Table, Tone};
use crate::text::visible;

impl Report {
    pub fn html(&self) -> Markup {
        html! {
            @for blocks in self.paragraphs() {
                @let lines = blocks.iter().flat_map(|block| block.lines(Surface::Terminal));
                @match &blocks[0] {
                    Block::Line(_) => { @for line in lines { p { (spans(&line.spans)) } } }
                    Block::Quotation(..) => { pre { @for line in lines { (spans(&line.spans)) "\n" } } }
                    Block::Table(table) => { (table.html()) }
                    Block::Gap => {}
                }
            }
        }
    }
}

impl Table {
    fn html(&self) -> Markup {
        html! {
            table {
                @for row in self.grid() {
                    tr { @for cell in row { td.right[cell.is_right] { (spans(&[cell.span])) } } }
                }
            }
        }
    }
}

fn spans(spans: &[Span]) -> Markup {
    html! {
        @for span in spans {
            @let text = visible(&span.text);
            @match span.tone {
                Tone::Text => { (text) }
                Tone::Code => { code { (text) } }
                Tone::Dim => { small { (text) } }
                Tone::Title | Tone::Heading => { b { (text) } }
                Tone::Good | Tone::Inserted => { span.good { (text) } }
                Tone::Warning => { span.doubtful { (text) } }
                Tone::Bad | Tone::Deleted => { span.wrong { (text) } }
            }
        }
    }
}
