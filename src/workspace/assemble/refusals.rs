//! What an API would answer with an error. The turn is sound, but no request body can be made of it.

use super::proposal::{Payload, Proposal};
use super::{Api, Assembler};
use crate::model::Role;
use crate::text::prose::is_in_name;
use crate::tokens::Models;
use crate::workspace::files::REGISTRY;

/// What both APIs accept.
const LONGEST_NAME: usize = 64;
const REFUSED_NAME: &str =
    "is a name that the APIs refuse; use up to 64 Latin letters, digits, `_` and `-`";

fn accepts_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_in_name)
}

impl Assembler<'_> {
    /// `proposals` are in the order in which they are sent.
    pub(super) fn refusals(
        &self,
        proposals: &[Proposal],
        api: Api,
        model: &str,
        models: &Models,
    ) -> Vec<String> {
        let scenario = self.scenario.source();
        let sent = || proposals.iter().filter(|proposal| proposal.is_sent());
        let mut refusals = Vec::new();
        for proposal in sent() {
            match &proposal.payload {
                Payload::Tool(tool, _) if !accepts_name(&tool.name) => {
                    refusals.push(format!("{REGISTRY}: `{}` {REFUSED_NAME}", tool.name));
                }
                Payload::Call(call) if !accepts_name(&call.name) => {
                    refusals.push(format!(
                        "{scenario}: a message calls `{}`, which {REFUSED_NAME}",
                        call.name
                    ));
                }
                _ => {}
            }
        }
        if let Some(last) = sent().rfind(|proposal| proposal.exchange.is_some())
            && last.role() == Role::Assistant
        {
            if !models.profile(model).takes_prefill {
                refusals.push(format!(
                    "{scenario}: {model} refuses a last assistant message (a prefill); \
                     end with a user message, or choose another model"
                ));
            } else if api == Api::Anthropic && last.text().ends_with(char::is_whitespace) {
                refusals.push(format!(
                    "{scenario}: the API refuses a last assistant message that ends in white space; trim it"
                ));
            }
        }
        refusals
    }
}
