//! The `sections` of a trace line, each read once however many lines repeat it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Json, RecordedSection, Store, Text, parse_json};

#[derive(Default)]
pub struct Records {
    texts: Store,
    known: FxHashMap<Text, Arc<RecordedSection>>,
}

impl Records {
    /// Reads the sections, and swaps their JSON for the copies that are already stored.
    pub fn read(
        &mut self,
        sections: Option<&mut Json>,
    ) -> Result<Vec<Arc<RecordedSection>>, String> {
        let Some(sections) = sections else {
            return Ok(Vec::new());
        };
        sections.share(&mut self.texts);
        let Json::List(items) = sections else {
            return Err("`sections` must be an array".into());
        };
        let numbered = items.iter().zip(1..);
        numbered
            .map(|(raw, number)| {
                self.record(raw)
                    .map_err(|cause| format!("section {number}: {cause}"))
            })
            .collect()
    }

    fn record(&mut self, raw: &Text) -> Result<Arc<RecordedSection>, String> {
        if let Some(known) = self.known.get(raw) {
            return Ok(known.clone());
        }
        let mut record = parse_json(raw)?;
        self.share_texts(&mut record);
        let record = Arc::new(record);
        self.known.insert(raw.clone(), record.clone());
        Ok(record)
    }

    /// A group is parsed again when any child changes, so the unchanged texts are shared here.
    fn share_texts(&mut self, record: &mut RecordedSection) {
        let template = record
            .template
            .iter_mut()
            .flat_map(|template| &mut template.text);
        for text in record
            .text
            .iter_mut()
            .chain(&mut record.original)
            .chain(template)
        {
            self.texts.share(text);
        }
        for child in &mut record.children {
            self.share_texts(child);
        }
    }
}
