//! A literal and the texts that code builds of it explain the same bytes. This keeps one of them.

use super::candidates::Candidate;
use super::overlap;
use crate::model::Match;
use crate::template::Template;

struct Fit<'a> {
    found: &'a Match,
    template: &'a Template,
    needs_support: bool,
}

/// Takes the candidates from one text of one file, each with its template.
pub fn without_superseded(candidates: Vec<(Candidate, &Template)>) -> Vec<Candidate> {
    let fits = candidates.iter().map(|(candidate, template)| Fit {
        found: &candidate.found,
        template,
        needs_support: candidate.needs_support,
    });
    let fits: Vec<Fit> = fits.collect();
    let built = fits.iter().filter(|fit| is_built(fit));
    let kept: Vec<&Fit> = built.filter(|text| !is_superseded(text, &fits)).collect();
    let stays = |fit: &Fit| match is_built(&fit) {
        true => kept.iter().any(|text| std::ptr::eq(*text, fit)),
        false => !kept.iter().any(|text| has_part(text, fit)),
    };
    let stays: Vec<bool> = fits.iter().map(stays).collect();
    let all = candidates.into_iter().zip(stays);
    all.filter_map(|((candidate, _), stays)| stays.then_some(candidate))
        .collect()
}

fn is_built(fit: &&Fit) -> bool {
    !fit.template.code.parts.is_empty()
}

/// Whether another of the file's matches says better what happened than this built text does.
fn is_superseded(own: &Fit, all: &[Fit]) -> bool {
    let twins = || all.iter().filter(|other| other.is_twin_of(own));
    // Of what one function has built by two points, the earlier claims less about what it left out.
    let size = |fit: &Fit| (fit.template.tags.len(), fit.found.template);
    let is_of_another = |other: &Fit| other.template.name != own.template.name;
    let has_rival = twins().filter(is_built).any(is_of_another);
    let mut parts = all.iter().filter(|other| has_part(own, other));
    parts.any(|part| {
        let is_in_doubt = part.template.code.stands_alone || has_rival;
        let is_no_more = part.is_twin_of(own) && part.found.holes.len() == own.found.holes.len();
        (own.needs_support && !part.needs_support) || (is_in_doubt && is_no_more)
    }) || twins()
        .filter(is_built)
        .any(|other| !is_of_another(other) && size(other) < size(own))
}

fn has_part(text: &Fit, part: &Fit) -> bool {
    text.template.code.parts.contains(&part.found.template)
        && (part.found.fixed().next())
            .is_some_and(|first| text.found.fixed().any(|own| overlap(own, first)))
}

impl Fit<'_> {
    /// Whether both have the same fixed bytes.
    fn is_twin_of(&self, other: &Fit) -> bool {
        self.found.fixed().eq(other.found.fixed())
    }
}
