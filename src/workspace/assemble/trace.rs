//! From decided proposals to a trace line, and from there to a turn.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::proposal::{Payload, Proposal};
use super::{Api, Assembler, Assembly, tools, wire};
use crate::model::{FORMAT_VERSION, Name, RecordedSection, Role};
use crate::tokens::Models;
use crate::{Result, import};

const DEFAULT_OUTPUT_TOKENS: u32 = 4096;
const ASSEMBLED_FIELDS: [&str; 4] = ["model", "system", "messages", "tools"];
const OUTPUT_LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

impl Assembler<'_> {
    pub(super) fn finish(
        &self,
        mut proposals: Vec<Proposal>,
        api: Option<Api>,
        models: &Models,
    ) -> Result<Assembly> {
        drop_unneeded_tools(&mut proposals);
        let mut proposals = with_derived_text(proposals);
        // The order in which they are sent.
        proposals
            .sort_by_key(|proposal| (proposal.role() != Role::System, proposal.exchange.is_some()));
        let model = self.model(api);
        let mut errors = self.errors.clone();
        if let Some(api) = api {
            errors.extend(self.refusals(&proposals, api, &model, models));
        }
        let has_messages = proposals
            .iter()
            .any(|proposal| proposal.is_sent() && proposal.role() != Role::System);
        let api = api.unwrap_or(if model.contains("claude") && has_messages {
            Api::Anthropic
        } else {
            Api::OpenAi
        });
        let output = self.workspace.settings().max_output_tokens;
        let mut request = api.body(
            &model,
            output.or((api == Api::Anthropic).then_some(DEFAULT_OUTPUT_TOKENS)),
            &proposals,
        );
        errors.extend(self.apply_settings(&mut request));
        // Recorded sections are located by their text, and an image has none. The importer makes
        // its section from the request instead.
        proposals.retain(|proposal| !matches!(proposal.payload, Payload::Image { .. }));
        let mut line = json!({
            "promptscope": FORMAT_VERSION,
            "model": model,
            "bot": self.bot.chosen(),
            "mode": self.pipeline.name,
            "budget": self.budget(),
            "sections": sections(&proposals, api),
            "request": request,
        });
        if let Value::Object(fields) = &mut line {
            fields.retain(|_, value| !value.is_null());
        }
        let turn = import::load_lines("workspace", &line.to_string(), models)?
            .numbered(1)?
            .clone();
        let sent = proposals.iter().filter(|proposal| proposal.is_sent());
        let unresolved = sent.flat_map(|proposal| {
            proposal
                .unresolved
                .iter()
                .map(|name| (proposal.section.id.clone(), name.clone()))
        });
        Ok(Assembly {
            turn,
            line,
            system_prompt: wire::joined(&proposals, Role::System),
            mode: self.pipeline.name.clone(),
            errors,
            template_errors: self.template_errors.clone(),
            unresolved: unresolved.map(|(id, name)| (id.into(), name)).collect(),
        })
    }

    /// Puts the scenario's settings into the body, and returns what is wrong with them.
    fn apply_settings(&self, body: &mut Value) -> Vec<String> {
        let mut errors = Vec::new();
        for (name, value) in &self.scenario.settings {
            if ASSEMBLED_FIELDS.contains(&name.as_str()) {
                errors.push(format!(
                    "{}: `settings` cannot hold `{name}`, which is assembled; take it out",
                    self.scenario.source()
                ));
                continue;
            }
            // A body may have only one of the two limits.
            let is_limit = |field: &str| OUTPUT_LIMITS.contains(&field);
            let present = OUTPUT_LIMITS
                .into_iter()
                .find(|field| body.get(field).is_some());
            match present {
                Some(field) if is_limit(name) => body[field] = value.clone(),
                _ => body[name] = value.clone(),
            }
        }
        errors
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

/// Drops each tool whose skills were all dropped, so that none is offered without its instructions.
fn drop_unneeded_tools(proposals: &mut [Proposal]) {
    let sent: FxHashSet<Name> = proposals
        .iter()
        .filter(|proposal| proposal.is_sent())
        .map(|proposal| proposal.section.id.clone())
        .collect();
    for proposal in proposals.iter_mut().filter(|proposal| proposal.is_sent()) {
        if let Payload::Tool(_, users) = &proposal.payload
            && !users.is_empty()
            && !users.iter().any(|id| sent.contains(id))
        {
            proposal.reject(&format!(
                "needed by {}, which was dropped",
                users.join(", ")
            ));
        }
    }
}

/// Fills in the lists of tools, and leaves out the lists and headings that have nothing under them.
fn with_derived_text(proposals: Vec<Proposal>) -> Vec<Proposal> {
    let offered: Vec<String> = wire::offered(&proposals).map(tools::describe).collect();
    let has_content = |proposal: &Proposal| {
        proposal.is_sent() && !matches!(proposal.payload, Payload::Heading(_))
    };
    let derive = |(index, proposal): (usize, &Proposal)| {
        let mut proposal = proposal.clone();
        match &proposal.payload {
            Payload::Heading(count) => {
                let under = &proposals[index + 1..=index + count];
                let first = under.iter().find(|below| has_content(below))?;
                proposal.section.role = first.section.role;
            }
            Payload::ToolSummary(others) if offered.is_empty() && others.is_empty() => return None,
            Payload::ToolSummary(others) => {
                let list = [&offered[..], others].concat().join("\n");
                proposal.section.text =
                    Some(format!("{}\n\n{list}", proposal.text()).trim_start().into());
            }
            _ => {}
        }
        Some(proposal)
    };
    proposals.iter().enumerate().filter_map(derive).collect()
}

fn sections(proposals: &[Proposal], api: Api) -> Vec<RecordedSection> {
    let leaf = |proposal: &Proposal| match &proposal.payload {
        // A definition that is sent is found in the request by its name.
        Payload::Tool(tool, _) => {
            let text = (!proposal.is_sent()).then(|| api.definition(tool).to_string().into());
            RecordedSection {
                text,
                ..proposal.section.clone()
            }
        }
        _ => proposal.section.clone(),
    };
    let section = |run: &[Proposal]| {
        let Some((id, source)) = run[0].group.clone() else {
            return leaf(&run[0]);
        };
        let members: Vec<&Proposal> = run
            .iter()
            .filter(|proposal| !matches!(proposal.payload, Payload::Heading(_)))
            .collect();
        let sent = members.iter().filter(|proposal| proposal.is_sent()).count();
        let first = &members.first().map_or(&run[0], |proposal| proposal).section;
        let is_trust_shared = members
            .iter()
            .all(|member| member.section.trust == first.trust);
        RecordedSection {
            id,
            kind: first.kind.clone(),
            role: first.role,
            source: Some(source),
            trust: if is_trust_shared { first.trust } else { None },
            reason: Some(format!("{sent} of {} sent", members.len()).into()),
            lifetime: members
                .iter()
                .filter_map(|proposal| proposal.section.lifetime)
                .max(),
            children: run.iter().map(leaf).collect(),
            ..RecordedSection::default()
        }
    };
    proposals
        .chunk_by(|a, b| a.group.is_some() && a.group == b.group)
        .map(section)
        .collect()
}
