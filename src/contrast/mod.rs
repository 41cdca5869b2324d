//! What sets some conversations apart from the others.
//!
//! Calls of one conversation are not independent, so the conversation is what is counted. `sides`
//! divides the conversations, `gather` lists the features of what went into their calls, `ranking`
//! finds those that chance does not explain, and `feature` and `report` put them into words.

mod feature;
mod gather;
mod measures;
mod ranking;
mod report;
mod sides;

use serde::Serialize;

use crate::Result;
use crate::analysis::{InstructionReader, Prompts};
use crate::cancel::Cancel;
use crate::filter::{Filter, Remarks};
use crate::model::{SectionId, Source, Trace, TurnId};
use crate::results::Rate;
use crate::secrets::redact::Redactor;
use feature::Feature;
use ranking::Standout;
use sides::Sides;

pub struct Contrast {
    /// The surest first.
    pub rows: Vec<Distinction>,
    filter: Filter,
    among: Filter,
    /// These three count conversations. Stale ones are on neither side.
    selected: usize,
    others: usize,
    stale: usize,
    /// How many features were tested. Those that always occur together count once.
    tried: usize,
}

/// Something that the selected conversations have more often than the others. It is redacted.
#[derive(Serialize)]
pub struct Distinction {
    #[serde(flatten)]
    pub first: Described,
    pub selected: Rate,
    pub others: Rate,
    /// How often chance alone would give so clear a row, allowing for the features that were tried.
    pub p: f64,
    /// What else the very same conversations have, and no others.
    pub with: Vec<Described>,
    /// A call of a selected conversation that has it.
    pub turn: TurnId,
}

#[derive(Serialize)]
pub struct Described {
    pub what: String,
    pub section: Option<SectionId>,
    pub source: Option<Source>,
}

impl Contrast {
    /// Compares the conversations that have a turn for which `filter` holds with the rest of those
    /// that have one for which `among` does. It fails only if it is cancelled.
    pub fn of(
        trace: &Trace,
        remarks: Remarks,
        filter: &Filter,
        among: &Filter,
        cancel: &Cancel,
    ) -> Result<Contrast> {
        let sides = Sides::of(trace, remarks, filter, among, cancel)?;
        let mut contrast = Contrast {
            rows: Vec::new(),
            filter: filter.clone(),
            among: among.clone(),
            selected: sides.selected,
            others: sides.others(),
            stale: sides.stale,
            tried: 0,
        };
        if contrast.selected == 0 || contrast.others == 0 {
            return Ok(contrast);
        }
        let compared = trace.only(&sides.turns());
        let (prompts, features) = std::thread::scope(|scope| {
            let prompts = scope.spawn(|| Prompts::until(&compared, cancel));
            let features = gather::in_calls(trace, &sides, cancel);
            let prompts = prompts.join();
            (
                prompts.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                features,
            )
        });
        let (prompts, mut features) = (prompts?, features?);
        features.extend(gather::in_slots(&prompts, &sides));
        features.extend(gather::in_findings(remarks.findings, &sides));
        features.extend(measures::thresholds(&sides));

        let reader = InstructionReader::new(trace);
        let is_news = |feature: &Feature| !feature.is_implied_by(filter, &reader);
        let (standouts, tried) = ranking::standouts(&features, &sides, is_news);
        contrast.tried = tried;
        if !standouts.is_empty() {
            let redactor = Redactor::of(trace);
            let row = |standout| Distinction::of(standout, &sides, &reader, &redactor);
            contrast.rows = standouts.into_iter().map(row).collect();
        }
        Ok(contrast)
    }
}

impl Distinction {
    fn of(
        standout: Standout,
        sides: &Sides,
        reader: &InstructionReader,
        redactor: &Redactor,
    ) -> Distinction {
        let features = feature::telling(&standout.features);
        let mut described: Vec<_> = features
            .iter()
            .map(|feature| feature.described(reader, redactor))
            .collect();
        let conversation = &sides.conversations[standout.features[0].members[0] as usize];
        Distinction {
            first: described.remove(0),
            selected: standout.selected,
            others: standout.others,
            p: standout.p,
            with: described,
            turn: features[0].example_in(conversation),
        }
    }
}
