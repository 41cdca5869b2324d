//! Seeded runs in which fifty features vary, and at most one of them makes conversations fail.

use fastrand::Rng;
use promptscope::internals::cancel::Cancel;
use promptscope::internals::contrast::Contrast;
use promptscope::internals::filter::{Filter, Remarks};
use promptscope::internals::import::load_lines;
use promptscope::tokens::Models;
use serde_json::{Value, json};

pub const CONVERSATIONS: usize = 200;
pub const FEATURES: usize = 50;
const USUAL_FAILURE: f64 = 0.05;
const FAILURE_WITH_CAUSE: f64 = 0.7;

/// In how many of the runs the cause is the first row or, without a cause, there is any row.
pub fn tally(runs: u64, has_cause: bool) -> usize {
    let models = Models::builtin();
    let filter = Filter::parse("says:sorry").unwrap();
    let is_counted = |seed: &u64| {
        let cause = has_cause.then_some(*seed as usize % FEATURES);
        let trace = load_lines("run.jsonl", &log(*seed, cause), &models).unwrap();
        let (remarks, among) = (Remarks::default(), Filter::default());
        let contrast = Contrast::of(&trace, remarks, &filter, &among, &Cancel::default());
        let rows = contrast.unwrap().rows;
        rows.first()
            .is_some_and(|row| cause.is_none_or(|cause| row.first.what.contains(&word(cause))))
    };
    (0..runs).filter(is_counted).count()
}

/// What a feature puts into the call when it is on.
fn word(feature: usize) -> String {
    let letter = |number: usize| char::from(b'a' + number as u8);
    format!("zu{}o{}ka", letter(feature / 10), letter(feature % 10))
}

/// Each feature is on in 10% to 50% of the conversations.
fn log(seed: u64, cause: Option<usize>) -> String {
    let mut rng = Rng::with_seed(seed);
    let shares: Vec<f64> = (0..FEATURES).map(|_| 0.1 + 0.4 * rng.f64()).collect();
    let line = |number: usize| {
        let on: Vec<bool> = shares.iter().map(|share| rng.f64() < *share).collect();
        let has_cause = cause.is_some_and(|cause| on[cause]);
        let risk = if has_cause {
            FAILURE_WITH_CAUSE
        } else {
            USUAL_FAILURE
        };
        let reply = if rng.f64() < risk { "Sorry." } else { "Done." };
        let line = json!({
            "thread": format!("conv-{number}"),
            "time": 1_767_323_045 + 60 * number,
            "request": request(&on, number),
            "response": {"choices": [{"message": {"role": "assistant", "content": reply}}]},
        });
        format!("{line}\n")
    };
    (0..CONVERSATIONS).map(line).collect()
}

/// Ten features each are passages, slots' values, documents, tools and metadata.
fn request(on: &[bool], number: usize) -> Value {
    let mut system = "You are the assistant of a shop.\nAnswer briefly and politely.\n".to_owned();
    let mut question = format!("Where is parcel {number}?\n");
    let mut tools = Vec::new();
    let mut metadata = serde_json::Map::new();
    for (feature, is_on) in on.iter().enumerate() {
        let word = word(feature);
        let value = if *is_on { &word } else { "usual" };
        match feature % 5 {
            0 => system += &format!("The plan for region {feature} is {value} at present.\n"),
            1 if *is_on => system += &format!("Mention {word} where that helps.\n"),
            2 if *is_on => question += &format!("Document {word} covers late parcels.\n"),
            3 if *is_on => tools.push(json!({"type": "function", "function": {"name": word}})),
            4 => drop(metadata.insert(format!("flag{feature}"), value.into())),
            _ => {}
        }
    }
    let messages = json!([
        {"role": "system", "content": system},
        {"role": "user", "content": question},
    ]);
    json!({"model": "gpt-4o", "messages": messages, "tools": tools, "metadata": metadata})
}
