//! Filters that minijinja lacks, or that take other arguments there than in Jinja2.

use minijinja::value::{Kwargs, Rest, Value, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior};
use minijinja_contrib::filters;

/// As minijinja charges for the text that it handles itself.
const BYTES_PER_STEP: usize = 64;

type Arguments = Rest<ValueOrKwargs>;

pub fn add_to(environment: &mut Environment) {
    environment.add_filter("center", center);
    environment.add_filter("truncate", truncate);
    environment.add_filter("urlencode", urlencode);
    environment.add_filter("wordcount", wordcount);
    environment.add_filter("wordwrap", wordwrap);
}

fn truncate(state: &mut State, text: &Value, arguments: Arguments) -> Result<Value, Error> {
    let names = ["length", "killwords", "end", "leeway"];
    let text = text_of(state, text)?;
    filters::truncate(state, &text.into(), by_name(&names, arguments)?)
}

fn wordwrap(state: &State, text: &Value, arguments: Arguments) -> Result<Value, Error> {
    let names = [
        "width",
        "break_long_words",
        "wrapstring",
        "break_on_hyphens",
    ];
    let arguments = by_name(&names, arguments)?;
    let text = text_of(state, text)?;
    // At worst it follows every character.
    let joint = arguments.peek::<Option<&str>>("wrapstring")?;
    charge(state, text.len().saturating_mul(joint.map_or(1, str::len)))?;
    filters::wordwrap(&text.into(), arguments)
}

fn center(state: &State, text: &Value, arguments: Arguments) -> Result<String, Error> {
    let arguments = by_name(&["width"], arguments)?;
    let width = arguments.get::<Option<usize>>("width")?.unwrap_or(80);
    arguments.assert_all_used()?;
    charge(state, width)?;
    let text = text_of(state, text)?;
    let spare = width.saturating_sub(text.chars().count());
    // Python puts an odd space on the left if the width is odd.
    let left = (spare + width % 2) / 2;
    Ok(" ".repeat(left) + &text + &" ".repeat(spare - left))
}

fn wordcount(state: &State, text: &Value) -> Result<Value, Error> {
    filters::wordcount(&text_of(state, text)?.into())
}

fn urlencode(state: &State, value: &Value) -> Result<String, Error> {
    require_defined(state, value)?;
    minijinja::filters::urlencode(value)
}

/// `names` are the filter's parameters, in Jinja2's order.
fn by_name(names: &[&str], arguments: Arguments) -> Result<Kwargs, Error> {
    let mut named = Vec::new();
    for (place, value) in arguments.into_values().into_iter().enumerate() {
        if value.is_kwargs() {
            for name in value.try_iter()? {
                named.push((name.to_string(), value.get_item(&name)?));
            }
        } else {
            let name = names.get(place).ok_or(ErrorKind::TooManyArguments)?;
            named.push(((*name).to_owned(), value));
        }
    }
    Ok(named.into_iter().collect())
}

fn text_of(state: &State, value: &Value) -> Result<String, Error> {
    require_defined(state, value)?;
    Ok(if value.is_none() {
        String::new()
    } else {
        value.to_string()
    })
}

/// These filters would take an undefined name for an empty text, and it would not be reported.
fn require_defined(state: &State, value: &Value) -> Result<(), Error> {
    if value.is_undefined() && state.undefined_behavior() != UndefinedBehavior::Chainable {
        return Err(ErrorKind::UndefinedError.into());
    }
    Ok(())
}

/// Pays for a result before it is made, so that a huge one never is.
fn charge(state: &State, bytes: usize) -> Result<(), Error> {
    state.consume_fuel((bytes / BYTES_PER_STEP) as u64)
}
