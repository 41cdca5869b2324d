//! Turning a key's plain text into Jinja, and including a part in it.

use std::ops::Range;

use super::{Target, Writer};
use crate::Result;
use crate::edit::Operation;
use crate::model::Values;
use crate::template::Syntax;
use crate::workspace::files::JINJA;
use crate::workspace::{Key, Workspace, names, slots};

impl Writer {
    /// Gives a layer a `.j2` override that sends what its text does now, and removes its `.md` one.
    pub fn make_jinja(
        &self,
        workspace: &Workspace,
        key: &Key,
        bot: Option<&str>,
    ) -> Result<Target> {
        self.write_jinja(workspace, key, bot, None)?;
        Ok(Target::jinja(&key.name, bot))
    }

    /// As [`Writer::make_jinja`], and ends the text with an include. Returns the included file, which
    /// is made unless it exists.
    pub fn include(
        &self,
        workspace: &Workspace,
        key: &Key,
        bot: Option<&str>,
        name: &str,
    ) -> Result<Target> {
        let name = name.strip_suffix(JINJA).unwrap_or(name);
        names::check("part", name)?;
        let part = format!("parts/{name}{JINJA}");
        self.write_jinja(workspace, key, bot, Some(&part))?;
        Ok(Target::at(&format!("prompts/{part}")))
    }

    fn write_jinja(
        &self,
        workspace: &Workspace,
        key: &Key,
        bot: Option<&str>,
        part: Option<&str>,
    ) -> Result<()> {
        let now = workspace.editable_layer(&key.name, bot);
        let mut text = workspace.begin(&now)?.text;
        if !now.is_jinja() {
            text = key.as_jinja(&text);
            crate::edit::can_write(workspace.root(), &now.path())?;
        }
        let path = Target::jinja(&key.name, bot).path();
        crate::edit::can_write(workspace.root(), &path)?;
        let action = match part {
            Some(_) => Operation::Save,
            None => Operation::Create,
        };
        let batch = self.in_batch(action, &path)?;
        if let Some(part) = part {
            let kept = |file: Option<&str>| Ok(file.unwrap_or_default().to_owned());
            batch.rewrite(Operation::Create, &format!("prompts/{part}"), kept)?;
            text = format!("{}\n\n{{% include \"{part}\" %}}", text.trim_end());
        }
        batch.overwrite(&path, &format!("{}\n", text.trim_start_matches('\n')))?;
        if !now.is_jinja() {
            batch.remove(&now.path())?;
        }
        Ok(())
    }
}

impl Key {
    /// Its variables get Jinja's braces. What was sent as text stays text, and logic that would have
    /// been reported as unfilled now works.
    fn as_jinja(&self, text: &str) -> String {
        let bindings = self.bindings(false, &Values::new());
        let meant = bindings.render(text).unresolved;
        let mut edits: Vec<(Range<usize>, String)> = slots(text)
            .filter(|slot| bindings.declares(slot))
            .map(|slot| (slot.range, Syntax::Double.write(slot.name)))
            .collect();
        for (at, _) in text.match_indices('{') {
            let is_taken = meant.iter().any(|tag| tag.source.contains(&at))
                || edits.iter().any(|(range, _)| range.contains(&at));
            if !is_taken && text[at + 1..].starts_with(['{', '%', '#']) {
                edits.push((at..at + 1, "{{ '{' }}".to_owned()));
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        let mut jinja = text.to_owned();
        for (range, written) in edits.into_iter().rev() {
            jinja.replace_range(range, &written);
        }
        jinja
    }
}
