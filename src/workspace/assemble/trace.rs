//! From decided items to a trace line, and from there to a turn.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::item::{Form, Item};
use super::{Api, Assembler, Assembly, tools, wire};
use crate::model::{FORMAT_VERSION, Name, RecordedSection, Role};
use crate::tokens::Models;
use crate::{Result, import};

const DEFAULT_OUTPUT_TOKENS: u32 = 4096;

impl Assembler<'_> {
    pub(super) fn finish(
        &self,
        mut items: Vec<Item>,
        api: Option<Api>,
        models: &Models,
    ) -> Result<Assembly> {
        drop_unneeded_tools(&mut items);
        let mut items = with_derived_text(items);
        // The order in which they are sent.
        items.sort_by_key(|item| (item.role() != Role::System, item.unit.is_some()));
        let model = self.model(api);
        let has_messages = items
            .iter()
            .any(|item| item.is_sent() && item.role() != Role::System);
        let api = api.unwrap_or(if model.contains("claude") && has_messages {
            Api::Anthropic
        } else {
            Api::OpenAi
        });
        let output = self.workspace.settings().max_output_tokens;
        let request = api.body(
            &model,
            output.or((api == Api::Anthropic).then_some(DEFAULT_OUTPUT_TOKENS)),
            &items,
        );
        let mut line = json!({
            "promptscope": FORMAT_VERSION,
            "model": model,
            "bot": self.bot.chosen(),
            "mode": self.pipeline.name,
            "budget": self.budget(),
            "sections": sections(&items, api),
            "request": request,
        });
        if let Value::Object(fields) = &mut line {
            fields.retain(|_, value| !value.is_null());
        }
        let turn = import::load_lines("workspace", &line.to_string(), models)?
            .numbered(1)?
            .clone();
        let sent = items.iter().filter(|item| item.is_sent());
        let unresolved = sent.flat_map(|item| {
            item.unresolved
                .iter()
                .map(|name| (item.section.id.clone(), name.clone()))
        });
        Ok(Assembly {
            turn,
            line,
            system_prompt: wire::joined(&items, Role::System),
            mode: self.pipeline.name.clone(),
            errors: self.errors.clone(),
            unresolved: unresolved.map(|(id, name)| (id.into(), name)).collect(),
        })
    }

    fn model(&self, api: Option<Api>) -> Name {
        let settings = self.workspace.settings();
        let chosen = self
            .scenario
            .model
            .as_ref()
            .or(self.bot.model.as_ref())
            .or(settings.model.as_ref());
        let is_claude = chosen.is_some_and(|model| model.contains("claude"));
        let (model, default) = match api {
            Some(Api::Anthropic) if !is_claude => (
                settings.anthropic_model.as_ref().or(chosen),
                "claude-sonnet-4-5",
            ),
            Some(Api::OpenAi) if is_claude || chosen.is_none() => {
                (settings.openai_model.as_ref().or(chosen), "gpt-4o")
            }
            _ => (chosen, "gpt-4o"),
        };
        model.cloned().unwrap_or(default.into())
    }
}

/// A tool is not offered without the instructions that came with it.
fn drop_unneeded_tools(items: &mut [Item]) {
    let sent: FxHashSet<Name> = items
        .iter()
        .filter(|item| item.is_sent())
        .map(|item| item.section.id.clone())
        .collect();
    for item in items.iter_mut().filter(|item| item.is_sent()) {
        if let Form::Tool(_, users) = &item.form
            && !users.is_empty()
            && !users.iter().any(|id| sent.contains(id))
        {
            item.drop(&format!(
                "needed by {}, which was dropped",
                users.join(", ")
            ));
        }
    }
}

/// Fills in the lists of tools, and leaves out the lists and headings that have nothing under them.
fn with_derived_text(items: Vec<Item>) -> Vec<Item> {
    let offered: Vec<String> = wire::offered(&items).map(tools::describe).collect();
    let has_content = |item: &Item| item.is_sent() && !matches!(item.form, Form::Heading(_));
    let derive = |(index, item): (usize, &Item)| {
        let mut item = item.clone();
        match &item.form {
            Form::Heading(count) => {
                item.section.role = items[index + 1..=index + count]
                    .iter()
                    .find(|item| has_content(item))?
                    .section
                    .role
            }
            Form::ToolSummary(others) if offered.is_empty() && others.is_empty() => return None,
            Form::ToolSummary(others) => {
                let list = [&offered[..], others].concat().join("\n");
                item.section.text = Some(format!("{}\n\n{list}", item.text()).trim_start().into());
            }
            _ => {}
        }
        Some(item)
    };
    items.iter().enumerate().filter_map(derive).collect()
}

fn sections(items: &[Item], api: Api) -> Vec<RecordedSection> {
    let leaf = |item: &Item| match &item.form {
        // A definition that is sent is found in the request by its name.
        Form::Tool(tool, _) => {
            let text = (!item.is_sent()).then(|| api.definition(tool).to_string().into());
            RecordedSection {
                text,
                ..item.section.clone()
            }
        }
        _ => item.section.clone(),
    };
    let section = |run: &[Item]| {
        let Some((id, source)) = run[0].group.clone() else {
            return leaf(&run[0]);
        };
        let members: Vec<&Item> = run
            .iter()
            .filter(|item| !matches!(item.form, Form::Heading(_)))
            .collect();
        let sent = members.iter().filter(|item| item.is_sent()).count();
        let first = &members.first().map_or(&run[0], |item| item).section;
        RecordedSection {
            id,
            kind: first.kind.clone(),
            role: first.role,
            source: Some(source),
            trust: first
                .trust
                .filter(|_| members.iter().all(|item| item.section.trust == first.trust)),
            reason: Some(format!("{sent} of {} sent", members.len()).into()),
            lifetime: members
                .iter()
                .filter_map(|item| item.section.lifetime)
                .max(),
            children: run.iter().map(leaf).collect(),
            ..RecordedSection::default()
        }
    };
    items
        .chunk_by(|a, b| a.group.is_some() && a.group == b.group)
        .map(section)
        .collect()
}
