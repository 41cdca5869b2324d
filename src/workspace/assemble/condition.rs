//! Whether a step's `when` holds, in the words that its row gives as the reason.

use crate::workspace::prompts::flatten;
use crate::workspace::{Bot, Scenario};

const NO_GROUP: &str = "not a group chat";
const OTHER_REASONING: &str = "the bot's `reasoning` is";
const NOT_SET: &str = "is not set in [context]";

/// Why it holds, or why it does not.
pub fn condition(when: &str, bot: &Bot, scenario: &Scenario) -> Result<String, String> {
    let assumed = scenario.assumed.as_deref();
    if assumed == Some(when) {
        return Ok("assumed for the preview".to_owned());
    }
    let reasoning = assumed.filter(|name| is_reasoning(name));
    let reasoning = reasoning.or(bot.reasoning.as_deref());
    match when {
        "group" if scenario.group => Ok(why_it_holds(when)),
        "group" => Err(why_it_fails(when)),
        _ if is_reasoning(when) && reasoning == Some(when) => Ok(why_it_holds(when)),
        _ if is_reasoning(when) => Err(format!(
            "{OTHER_REASONING} {}",
            reasoning.unwrap_or("not set")
        )),
        _ if is_set(when, scenario) => Ok(why_it_holds(when)),
        _ => Err(why_it_fails(when)),
    }
}

pub fn why_it_holds(when: &str) -> String {
    match when {
        "group" => "group chat".to_owned(),
        _ if is_reasoning(when) => format!("reasoning is {when}"),
        _ => format!("`{when}` is set"),
    }
}

/// How the reason starts.
pub fn why_it_fails(when: &str) -> String {
    match when {
        "group" => NO_GROUP.to_owned(),
        _ if is_reasoning(when) => OTHER_REASONING.to_owned(),
        _ => format!("`{when}` {NOT_SET}"),
    }
}

/// Whether a row with this reason was left out for its condition.
pub fn is_unmet(reason: &str) -> bool {
    reason == NO_GROUP || reason.starts_with(OTHER_REASONING) || reason.ends_with(NOT_SET)
}

fn is_reasoning(when: &str) -> bool {
    matches!(when, "planning" | "adaptive")
}

fn is_set(when: &str, scenario: &Scenario) -> bool {
    let table = format!("{when}.");
    let mut values = flatten(&scenario.context, "", None).into_iter();
    values.any(|(name, it)| {
        name.starts_with(&table) || (name == when && !matches!(&*it.value, "" | "false"))
    })
}
