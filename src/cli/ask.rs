//! `ask`: sends turns again, as recorded and as changed.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::author::replay::Base;
use super::output::Output;
use super::selection::Selection;
use super::sending::{Sending, print};
use super::{Context, Outcome, warn};
use crate::analysis::Pairing;
use crate::experiment::{Ask, Change, Changed, Question, USUAL_SAMPLES};
use crate::filter::Filter;
use crate::import::Input;
use crate::model::{Trace, Turn, TurnId};
use crate::replay::replay_to_send;
use crate::report::{Cell, Tone};
use crate::results::{Asked, Rate, Stored};
use crate::secrets::redact::Redactor;
use crate::text::{counted, visible};
use crate::workspace::Workspace;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(value_name = "TRACE", required_unless_present = "scenario")]
    traces: Vec<PathBuf>,
    /// Send this scenario of the workspace instead
    #[arg(long, value_name = "NAME", conflicts_with_all = ["traces", "replayed"])]
    scenario: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// How many replies to get for each turn and variant [default: 10]
    #[arg(short = 'n', long, value_name = "N")]
    samples: Option<NonZeroU16>,
    /// Count the replies that this filter holds for, such as 'calls:deploy'
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    when: Option<String>,
    /// Compare with the turn under today's templates and sources
    #[arg(long)]
    replayed: bool,
    #[command(flatten)]
    base: Base,
    /// Compare with the turn without this section; can be repeated
    #[arg(long, value_name = "SECTION")]
    without: Vec<String>,
    /// Compare with a dropped or cut section put back, or with `trimmed` history; can be repeated
    #[arg(long, value_name = "SECTION")]
    with: Vec<String>,
    /// Compare with OLD replaced by NEW, wherever the prompt has it; can be repeated
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], allow_hyphen_values = true)]
    replace: Vec<String>,
    /// Compare with the turn's pair in this trace, such as one that `rerun` wrote
    #[arg(long, value_name = "NEW_TRACE", conflicts_with_all = ["replayed", "scenario"])]
    against: Option<PathBuf>,
    /// Exit with 1 if more than N of the changed replies match --when, or are no evidence
    #[arg(long, value_name = "N", requires = "when")]
    at_most: Option<usize>,
    /// Compare with another model
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    #[command(flatten)]
    sending: Sending,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The turns to send, in their trace.
struct Chosen {
    trace: Trace,
    turns: Vec<Arc<Turn>>,
    workspace: Option<Workspace>,
    /// What a scenario expects of its reply.
    expected: Option<String>,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let mut when = self.when.as_deref().map(Filter::of_reply).transpose()?;
        let chosen = match &self.scenario {
            Some(name) => scenario(name, context)?,
            None => self.recorded_with_named_sections(context)?,
        };
        if when.is_none() {
            when = chosen
                .expected
                .as_deref()
                .map(Filter::of_reply)
                .transpose()?;
        }
        let questions = self.questions(&chosen, when, context)?;
        let turns: Vec<TurnId> = questions.iter().map(|question| question.turn.id).collect();
        let samples = self
            .samples
            .map_or(USUAL_SAMPLES, |count| count.get().into());
        let ask = Ask::plan(questions, samples, self.sending.setup(context))?;
        let results = self.sending.run(&ask.quote, |watcher| ask.run(watcher))?;
        let redactor = Redactor::of(&chosen.trace);
        if self.json {
            let rows = turns
                .iter()
                .zip(&results)
                .flat_map(|(turn, result)| rows_json(*turn, result));
            let mut rows = rows.collect();
            redactor.json(&mut rows);
            context.out.json(&rows)?;
        } else {
            print_all(&turns, &results, &redactor, &mut context.out);
        }
        let asked = || results.iter().filter_map(Stored::asked);
        if self.at_most.is_some() && asked().all(never_showed_it) {
            warn(
                "the recorded turn never matched --when either, so this proves no fix; check the filter and the turn",
            );
        }
        let too_many = |most: usize| asked().map(still_possible).sum::<usize>() > most;
        Ok(Outcome::negative_if(self.at_most.is_some_and(too_many)))
    }

    /// A section may be named as `show` prints it, or as `blame` does, which matches the prompt to
    /// the repository first.
    fn recorded_with_named_sections(&self, context: &mut Context) -> Result<Chosen> {
        let chosen = self.recorded(context)?;
        let effect = self.change().require_effect(&chosen.trace, &chosen.turns);
        let can_read_again = self.traces.iter().all(|path| path.is_file());
        if effect.is_err() && can_read_again && context.sources.is_empty() {
            self.base.prepare_if_possible(&self.traces[0], context)?;
            if !context.sources.is_empty() {
                return self.recorded(context);
            }
        }
        Ok(chosen)
    }

    fn change(&self) -> Change {
        Change {
            without: self.without.clone(),
            with: self.with.clone(),
            replace: (self.replace.chunks_exact(2))
                .map(|pair| (pair[0].clone(), pair[1].clone()))
                .collect(),
            model: self.model.clone(),
        }
    }

    fn recorded(&self, context: &mut Context) -> Result<Chosen> {
        if self.replayed {
            self.base.prepare(&self.traces[0], context)?;
        }
        let selected = self.selection.load(&self.traces, None, context)?;
        if self.selection.is_everything() && selected.turns.len() > 1 {
            return Err(Error::Usage(
                "say which turns to send, with --turn or --where".into(),
            ));
        }
        if selected.turns.is_empty() {
            return Err(Error::Usage("there is no turn to send".into()));
        }
        Ok(Chosen {
            trace: selected.run.trace().clone(),
            turns: selected.trace().turns.to_vec(),
            workspace: selected.run.workspace().cloned(),
            expected: None,
        })
    }

    fn questions(
        &self,
        chosen: &Chosen,
        when: Option<Filter>,
        context: &Context,
    ) -> Result<Vec<Question>> {
        let change = self.change();
        change.require_effect(&chosen.trace, &chosen.turns)?;
        let mut today = Trace {
            turns: chosen.turns.iter().cloned().collect(),
            ..Trace::default()
        };
        if self.replayed {
            let files = context.today(chosen.workspace.as_ref());
            replay_to_send(&mut today, None, &files, &context.models)?
                .iter()
                .for_each(warn);
        }
        let mut label = "replayed".to_owned();
        if let Some(path) = &self.against {
            today.turns = pairs_in(path, chosen, context)?.into_iter().collect();
            label = format!("against {}", path.display());
        }
        let mut questions = Vec::new();
        for (turn, replayed) in chosen.turns.iter().zip(&today.turns) {
            let is_replayed = !Arc::ptr_eq(turn, replayed);
            let replayed = is_replayed.then(|| Changed::to(replayed.clone(), &label));
            questions.push(Question {
                changed: change.apply(&chosen.trace, turn, replayed),
                turn: turn.clone(),
                when: when.clone(),
            });
        }
        let unchanged = questions.iter().filter(|it| it.changed.is_none()).count();
        if unchanged > 0 && unchanged < questions.len() {
            warn(format!(
                "left out {} that the change does not touch",
                counted(unchanged, "turn")
            ));
            questions.retain(|question| question.changed.is_some());
        }
        Ok(questions)
    }
}

/// The changed replies, or with no change the only ones, that do not show that the behaviour is gone.
fn still_possible(asked: &Asked) -> usize {
    let replies = match asked.change {
        Some(_) => &asked.changed,
        None => &asked.recorded,
    };
    replies.iter().filter(|it| it.hit != Some(false)).count()
}

/// Whether a change was tried on a turn that did not show the behaviour to begin with.
fn never_showed_it(asked: &Asked) -> bool {
    asked.change.is_some() && asked.recorded.iter().all(|it| it.hit != Some(true))
}

/// Each chosen turn's pair in another trace.
fn pairs_in(path: &Path, chosen: &Chosen, context: &Context) -> Result<Vec<Arc<Turn>>> {
    let new = context.recorded(&[Input::named(path)])?;
    let pairs = Pairing::between(&chosen.trace, &new);
    let pair = |turn: &Arc<Turn>| {
        let missing = || format!("no call in it stands in the place of turn {}", turn.id);
        let pair = pairs.get(&turn.id).map(|pair| Arc::clone(pair));
        pair.ok_or_else(|| Error::invalid(path, None, missing()))
    };
    chosen.turns.iter().map(pair).collect()
}

fn scenario(name: &str, context: &Context) -> Result<Chosen> {
    let workspace = Workspace::require(context.workspace.as_deref())?;
    let scenario = workspace.scenario(name)?;
    let turn = workspace.turn_to_send(scenario, &context.models)?;
    Ok(Chosen {
        trace: Trace::of_one(turn.clone()),
        turns: vec![turn],
        workspace: None,
        expected: scenario
            .expect
            .as_ref()
            .and_then(|expect| expect.reply.clone()),
    })
}

fn rows_json(turn: TurnId, result: &Stored) -> Vec<Value> {
    let Some(asked) = result.asked() else {
        return Vec::new();
    };
    let variants = [("recorded", &asked.recorded), ("changed", &asked.changed)];
    let sent = variants
        .into_iter()
        .filter(|(_, replies)| !replies.is_empty());
    sent.map(|(variant, replies)| {
        json!({
            "turn": turn,
            "variant": variant,
            "hits": asked.when.as_ref().map(|_| Rate::of_samples(replies).hits),
            "of": Rate::of_samples(replies).of,
            "replies": replies,
            "notes": result.notes,
        })
    })
    .collect()
}

/// Several turns end with a table of them all.
fn print_all(turns: &[TurnId], results: &[Stored], redactor: &Redactor, out: &mut Output) {
    let mut rows = Vec::new();
    for (turn, result) in turns.iter().zip(results) {
        let title = format!("Turn {turn}. {}.", result.title());
        out.line(Tone::Dim, &visible(&title));
        print(result, redactor, out);
        if results.len() > 1
            && let Some(asked) = result.asked()
        {
            let headline = Cell::left(asked.headline()).styled(Tone::Title);
            rows.push(vec![Cell::right(turn), headline]);
            out.line(Tone::Text, "");
        }
    }
    out.table(&["TURN", "REPLIES"], rows);
}
