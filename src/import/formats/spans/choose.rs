//! Of the spans that report one call, which one becomes the turn.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FARTHEST_ANCESTOR, Spans};

impl Spans {
    /// For each call, the innermost span that has its content.
    pub(super) fn one_for_each_call(&self) -> Vec<usize> {
        let candidates: Vec<usize> = (0..self.reports.len())
            .filter(|index| self.reports[*index].span.is_call)
            .collect();
        let wrappers: FxHashSet<usize> = candidates
            .iter()
            .filter_map(|index| self.wrapper_of(*index))
            .collect();
        let has_content = |index: usize| self.reports[index].request.is_some();
        let mut chosen: Vec<usize> = Vec::new();
        let mut by_response = FxHashMap::default();
        for innermost in candidates {
            if wrappers.contains(&innermost) {
                continue;
            }
            let index = self.with_content(innermost);
            let span = &self.reports[index].span;
            let Some(response) = span.attributes.response_id() else {
                chosen.push(index);
                continue;
            };
            // Two libraries may each report the same call, side by side.
            let key = (&span.trace, response, span.attributes.usage().input);
            let place = *by_response.entry(key).or_insert(chosen.len());
            if place == chosen.len() {
                chosen.push(index);
            } else if has_content(index) && !has_content(chosen[place]) {
                chosen[place] = index;
            }
        }
        chosen
    }

    /// The span itself or, if it has no content, the nearest wrapper of the same call that has.
    fn with_content(&self, innermost: usize) -> usize {
        let input = |index: usize| self.reports[index].span.attributes.usage().input;
        std::iter::successors(Some(innermost), |index| self.wrapper_of(*index))
            .take(FARTHEST_ANCESTOR)
            .take_while(|index| input(*index) == input(innermost))
            .find(|index| self.reports[*index].request.is_some())
            .unwrap_or(innermost)
    }

    /// The nearest span above that looks like a model call too, unless it had another response.
    fn wrapper_of(&self, index: usize) -> Option<usize> {
        let above = self
            .ancestors(index)
            .find(|above| self.reports[*above].span.is_call && *above != index)?;
        self.may_share_a_response(index, above).then_some(above)
    }

    pub(super) fn may_share_a_response(&self, one: usize, other: usize) -> bool {
        let response = |index: usize| self.reports[index].span.attributes.response_id();
        match (response(one), response(other)) {
            (Some(one), Some(other)) => one == other,
            _ => true,
        }
    }
}
