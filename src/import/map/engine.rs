//! Runs a jq expression, with no way out to files or the environment, and within limits.
//!
//! jaq has no limits of its own, but it asks its caller for the program's table at every step. That
//! is where steps and the stack are measured, and where a run that is over a limit is unwound.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use jaq_core::data::HasLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, DataT, Exn, Filter, Lut, Vars};
use jaq_json::Val;

use crate::import::formats::Rejection;
use crate::limits;
use crate::model::{Json, parse_json};
use crate::secrets::redact;
use crate::text::{clip, thousands};

/// jaq's own `range` counts without taking steps, so this stands in for it.
const RANGE: &str = "def range($from; $to; $by): $from |
    def next: if ($by > 0 and . < $to) or ($by < 0 and . > $to) then ., (. + $by | next) else {}[] end;
    next;";
const AS_IN_JQ: &str = include_str!("as_in_jq.jq");
const NO_FILES: &str = "a map cannot read files";
/// Half of what a thread has.
const STACK_BYTES: usize = 1024 * 1024;
/// jaq's errors quote whole values.
const LONGEST_FAULT: usize = 200;
const LONGEST_QUOTE: usize = 30;

#[derive(Clone)]
pub struct Map(Arc<Filter<Metered>>);

impl Map {
    pub fn new(code: &str) -> Result<Map, String> {
        let own = |code| load::parse(code, |parser| parser.defs()).expect("it is tested");
        let definitions = own(RANGE)
            .into_iter()
            .chain(jaq_core::defs())
            .chain(jaq_std::defs())
            .chain(jaq_json::defs())
            .chain(own(AS_IN_JQ));
        let functions = jaq_core::funs::<Metered>()
            .chain(jaq_std::funs())
            .chain(jaq_json::funs())
            .filter(|(name, ..)| *name != "env");
        let arena = Arena::default();
        let modules = Loader::new(definitions)
            .load(&arena, File { code, path: () })
            .map_err(|faults| joined(faults.iter().map(|(_, fault)| syntax_fault(fault))))?;
        load::import(&modules, |_| Err(String::new())).map_err(|_| NO_FILES)?;
        let compiled = Compiler::default().with_funs(functions).compile(modules);
        let filter = compiled.map_err(|faults| {
            let unknown = faults.iter().flat_map(|(_, names)| names);
            joined(unknown.map(|(name, kind)| format!("there is no {} `{name}`", kind.as_str())))
        })?;
        Ok(Map(Arc::new(filter)))
    }

    /// The JSON of each object or list that the map yields for a record.
    pub(in crate::import) fn run(&self, record: &Json) -> Result<Vec<String>, Rejection> {
        let text = record.to_string();
        let input: Val = parse_json(&text)?;
        let steps = limits::MAP_STEPS + limits::MAP_STEPS_A_BYTE * text.len();
        let meter = Meter {
            table: &self.0.lut,
            steps_left: &Cell::new(steps),
            stack_start: stack_position(),
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let context = Ctx::<Metered>::new(meter, Vars::new([]));
            collect(self.0.id.run((context, input)))
        }));
        outcome.unwrap_or_else(|panic| {
            let did = match panic.downcast_ref::<Over>() {
                Some(Over::Steps) => format!("took over {} steps", thousands(steps as i64)),
                Some(Over::Stack) => "called itself too deeply".to_owned(),
                None => resume_unwind(panic),
            };
            Err(stopped(&did))
        })
    }
}

fn collect<'a>(
    values: impl Iterator<Item = Result<Val, Exn<'a, Val>>>,
) -> Result<Vec<String>, Rejection> {
    let (mut yielded, mut bytes) = (Vec::new(), 0);
    for value in values {
        let json = match value.map_err(Exn::get_err) {
            Ok(Val::Null) => continue,
            Ok(value @ (Val::Obj(_) | Val::Arr(_))) => value.to_string(),
            Ok(_) => {
                let advice = "the map yields a text or a number; make it an object, as in `{prompt: .question}`";
                return Err(advice.into());
            }
            Err(Ok(error)) => {
                let error = error.to_string();
                let error = redact::text(&error);
                return Err(format!("the map fails: {}", clip(&error, LONGEST_FAULT)).into());
            }
            // `halt` ends the work on this record.
            Err(Err(_)) => break,
        };
        bytes += json.len();
        if bytes > limits::RECORD_BYTES {
            let limit = limits::in_mib(limits::RECORD_BYTES);
            return Err(stopped(&format!("yielded over {limit}")));
        }
        yielded.push(json);
    }
    Ok(yielded)
}

fn stopped(did: &str) -> Rejection {
    Rejection::File(format!(
        "the map was stopped, since it {did} on this record; check that it ends"
    ))
}

fn syntax_fault(fault: &load::Error<&str>) -> String {
    let expected = |what: &str, found: &str| match found.lines().next() {
        Some(found) => format!("expected {what} at `{}`", clip(found, LONGEST_QUOTE)),
        None => format!("expected {what} at the end"),
    };
    match fault {
        load::Error::Io(_) => NO_FILES.to_owned(),
        load::Error::Lex(all) => joined(all.iter().map(|(what, at)| expected(what.as_str(), at))),
        load::Error::Parse(all) => joined(all.iter().map(|(what, at)| expected(what.as_str(), at))),
    }
}

fn joined(faults: impl Iterator<Item = String>) -> String {
    faults.collect::<Vec<_>>().join("; ")
}

/// Tells jaq which values a map works on, and that a [`Meter`] goes with each run.
struct Metered;

impl DataT for Metered {
    type V<'a> = Val;
    type Data<'a> = Meter<'a>;
}

#[derive(Clone)]
struct Meter<'a> {
    table: &'a Lut<Metered>,
    steps_left: &'a Cell<usize>,
    stack_start: usize,
}

/// The limit that a run went over.
enum Over {
    Steps,
    Stack,
}

impl<'a> HasLut<'a, Metered> for Meter<'a> {
    fn lut(&self) -> &'a Lut<Metered> {
        match self.steps_left.get().checked_sub(1) {
            Some(left) => self.steps_left.set(left),
            None => resume_unwind(Box::new(Over::Steps)),
        }
        if stack_position().abs_diff(self.stack_start) > STACK_BYTES {
            resume_unwind(Box::new(Over::Stack));
        }
        self.table
    }
}

fn stack_position() -> usize {
    let local = 0u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}
