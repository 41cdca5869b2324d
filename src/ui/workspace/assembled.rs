//! The assembled prompt, as the editor previews it.

use crate::model::Turn;
use crate::text::{Edit, word_diff};
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder, TextSyntax};

/// Everything that `after` sends, with the text that is new since `before` marked. It opens at the
/// first change or, if there is none, at the text `start`.
pub fn assembled(before: &Turn, after: &Turn, start: Option<&str>) -> Document {
    let text = sent_text(after);
    let mut page = DocumentBuilder::default();
    for piece in word_diff(&sent_text(before), &text) {
        match piece.edit {
            Edit::Equal => page.push(Tone::Text, &piece.text),
            Edit::Added => page.mark_focus().push(Tone::Inserted, &piece.text),
            Edit::Removed => page.mark_focus(),
        };
    }
    let document = page.finish();
    let focus = if document.focus > 0 {
        document.focus
    } else {
        start.and_then(|start| text.find(start)).unwrap_or(0)
    };
    Document {
        syntax: Some(TextSyntax::Markdown),
        focus,
        ..document
    }
}

fn sent_text(turn: &Turn) -> String {
    let mut text = String::new();
    for message in turn.prompt.system.iter().chain(&turn.prompt.messages) {
        if !message.role.instructs() {
            text += &format!("── {} ──\n", message.role);
        }
        for part in &message.parts {
            if part.is_call()
                && let Some(tool) = part.call.as_ref().and_then(|call| call.tool.as_deref())
            {
                text += &format!("{tool} ");
            }
            text += &format!("{}\n\n", part.text);
        }
    }
    text
}
