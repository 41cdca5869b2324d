//! Where a call's request is not recorded, the spans of tools still say what came back before it.

use rustc_hash::FxHashMap;

use super::Spans;

impl Spans {
    /// Gives each tool's result to the first of these calls that starts after it, under the same
    /// parent. The calls are in the order of their starts.
    pub(super) fn hand_results_to(&mut self, calls: &[usize]) {
        if calls
            .iter()
            .all(|call| self.reports[*call].request.is_some())
        {
            return;
        }
        let family = |index: usize| {
            let span = &self.reports[index].span;
            (&span.trace, &span.parent)
        };
        let start = |index: usize| self.reports[index].span.start;
        let mut siblings: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for call in calls {
            siblings.entry(family(*call)).or_default().push(*call);
        }
        let tools = (0..self.reports.len()).filter(|tool| self.reports[*tool].result.is_some());
        let next_call = |tool: usize| {
            let calls = siblings.get(&family(tool))?;
            let next = calls.get(calls.partition_point(|call| start(*call) <= start(tool)))?;
            Some((start(tool)?, tool, *next))
        };
        let mut pairs: Vec<_> = tools.filter_map(next_call).collect();
        pairs.sort_unstable();
        for (_, tool, call) in pairs {
            let result = self.reports[tool].result.take();
            self.reports[call].results_before.extend(result);
        }
    }
}
