//! Arguments or output that their schema does not allow.

use boon::{Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

use super::setbacks::Setbacks;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::{calls, said};
use crate::memo::Memo;
use crate::model::{Ending, Part, Trace, Turn, json_fault};
use crate::secrets::redact;
use crate::text::clip;

pub const CHECK: Check = Check {
    name: "broken-schema",
    fires: "a tool's arguments, or a structured reply, do not fit the schema in the request",
    rationale: "\
Unless a schema is strict, the provider does not enforce it. It is a note if the application goes on, as when it tells
the model what was wrong. A schema that is not valid, or that refers to another document, is not tested.",
    example: "\
tool   book  {\"seats\": {\"type\": \"integer\"}}
reply  book({\"seats\": \"two\"})",
    observer: || Box::new(BrokenSchemas::default()),
};

const LONGEST_FAULT: usize = 160;

#[derive(Default)]
struct BrokenSchemas {
    /// By the fingerprint of the definition.
    compiled: Memo<u64, Option<Schema>, 1024>,
    setbacks: Setbacks,
}

impl Observer for BrokenSchemas {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        let turn = step.turn;
        self.setbacks.follow(step);
        let is_whole = (turn.reply.as_ref()).is_some_and(|it| it.ending == Ending::Finished);
        if is_whole && turn.error.is_none() && !turn.gaps.cut && !turn.gaps.redacted {
            self.arguments(turn);
            self.output(turn);
        }
    }

    fn conclude(&self, _: &Trace, report: &mut CheckReport) {
        self.setbacks.conclude(report);
    }
}

impl BrokenSchemas {
    fn arguments(&mut self, turn: &Turn) {
        for call in turn.answer_leaves().filter(|leaf| leaf.is_tool_call()) {
            let parts = turn.prompt.tools.iter().flat_map(|tools| &tools.parts);
            let mut tools = parts.filter_map(|part| Some((part, part.definition()?)));
            let Some((part, tool)) = tools.find(|(_, it)| Some(&it.name) == call.tool()) else {
                continue;
            };
            let written = Some(call.block().trim()).filter(|it| !it.is_empty());
            if let Some(fault) = self.fault(part, written.unwrap_or("{}"), turn) {
                let what = format!("the arguments of {} break its schema: {fault}", tool.name);
                let advice = "make the schema strict, or send the model the error";
                let finding = Finding::near(Some(call), format!("{what}; {advice}"));
                return self.setbacks.add(turn, &tool.name, finding);
            }
        }
    }

    fn output(&mut self, turn: &Turn) {
        let Some(schema) = turn.prompt.schema.as_ref().and_then(|it| it.parts.first()) else {
            return;
        };
        let written = said(turn);
        let has_choices = turn.reply.as_ref().is_some_and(|reply| reply.has_choices);
        if written.trim().is_empty() || has_choices || calls(turn).next().is_some() {
            return;
        }
        if let Some(fault) = self.fault(schema, &written, turn) {
            let what = format!("the reply breaks the output schema: {fault}");
            let advice = "make the schema strict, or validate the reply and ask again";
            let finding = Finding::near(turn.answer_leaves().last(), format!("{what}; {advice}"));
            self.setbacks.add(turn, ("output", &turn.bot), finding);
        }
    }

    fn fault(&mut self, definition: &Part, written: &str, turn: &Turn) -> Option<String> {
        let compile = || Schema::compile(definition.definition()?.parameters.clone());
        let schema = self.compiled.get_or(definition.text.fingerprint(), compile);
        schema.as_ref()?.fault(written, turn)
    }
}

struct Schema(Schemas, SchemaIndex);

impl Schema {
    fn compile(mut schema: Value) -> Option<Schema> {
        const NAME: &str = "urn:promptscope:schema";
        schema.as_object()?;
        as_json_schema(&mut schema);
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        // The default loader would read any file that a trace names.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(NAME, schema).ok()?;
        let index = compiler.compile(NAME, &mut schemas).ok()?;
        Some(Schema(schemas, index))
    }

    fn fault(&self, written: &str, turn: &Turn) -> Option<String> {
        let value: Value = match serde_json::from_str(written) {
            Ok(value) => value,
            // A tracer may write a value in its own language's way.
            Err(_) if turn.is_retold => return None,
            Err(error) => return Some(format!("not JSON ({})", json_fault(&error))),
        };
        let error = self.0.validate(&value, self.1).err()?;
        let cause = first_cause(&error);
        let fault = match (&cause.kind, cause.instance_location.to_string()) {
            (ErrorKind::RefCycle { .. }, _) => return None,
            (kind, place) if place.is_empty() => kind.to_string(),
            (kind, place) => format!("at {place}, {kind}"),
        };
        Some(clip(&redact::text(&fault), LONGEST_FAULT))
    }
}

fn first_cause<'a, 's, 'v>(error: &'a ValidationError<'s, 'v>) -> &'a ValidationError<'s, 'v> {
    error.causes.first().map_or(error, first_cause)
}

/// Google writes schemas as OpenAPI does, with `nullable` and with types in capitals.
fn as_json_schema(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(as_json_schema),
        Value::Object(fields) => {
            let data = ["enum", "const"];
            let inner = fields
                .iter_mut()
                .filter(|(key, _)| !data.contains(&key.as_str()));
            inner.for_each(|(_, value)| as_json_schema(value));
            if let Some(Value::String(kind)) = fields.get_mut("type") {
                kind.make_ascii_lowercase();
            }
            if fields.get("nullable") == Some(&Value::Bool(true)) {
                *schema = serde_json::json!({"anyOf": [schema.take(), {"type": "null"}]});
            }
        }
        _ => {}
    }
}
