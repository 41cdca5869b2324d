//! The assembled prompt, as the editor previews it.

use crate::analysis::{Edit, word_diff};
use crate::model::{Form, Turn};
use crate::ui::state::{Document, Syntax, Writer};
use crate::ui::theme::Tone;

/// Everything that `after` sends, with what `before` lacks marked. It opens at `start`, if nothing is.
pub fn assembled(before: &Turn, after: &Turn, start: Option<&str>) -> Document {
    let text = sent_text(after);
    let mut writer = Writer::default();
    for run in word_diff(&sent_text(before), &text) {
        match run.edit {
            Edit::Equal => writer.push(Tone::Text, &run.text),
            Edit::Added => writer.mark_focus().push(Tone::Inserted, &run.text),
            Edit::Removed => writer.mark_focus(),
        };
    }
    let document = writer.finish();
    let focus = if document.focus > 0 {
        document.focus
    } else {
        start.and_then(|start| text.find(start)).unwrap_or(0)
    };
    Document {
        syntax: Some(Syntax::Markdown),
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
            let tool = part
                .call
                .as_ref()
                .and_then(|call| call.tool.as_deref())
                .filter(|_| matches!(part.form, Form::ToolCall));
            text += &format!(
                "{}{}\n\n",
                tool.map(|tool| format!("{tool} ")).unwrap_or_default(),
                part.text
            );
        }
    }
    text
}
