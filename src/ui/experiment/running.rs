//! Runs a plan. A progress box takes all keys meanwhile, so a stray `y` cannot approve a send.

use std::sync::{Arc, Mutex};

use ratatui::layout::Rect;

use super::result;
use crate::Result;
use crate::cancel::Cancel;
use crate::config::Config;
use crate::experiment::{Ask, Blame, Progress, Quote, Setup, Watcher};
use crate::model::Turn;
use crate::parallel::locked;
use crate::results::Stored;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::{Afterwards, Overlay, Overlays, Page};
use crate::ui::shell::{Lane, Shell};
use crate::ui::theme::Tone;
use crate::ui::viewer::Viewer;
use crate::ui::widgets::layout::{centred, inside};
use crate::ui::widgets::{Canvas, DocumentBuilder};

const BOX_WIDTH: usize = 72;

/// An experiment that is ready to run, and the turn that it is about.
pub enum Plan {
    Ask(Box<Ask>, Arc<Turn>),
    Blame(Box<Blame>, Arc<Turn>),
}

impl Plan {
    fn quote(&self) -> &Quote {
        match self {
            Plan::Ask(ask, _) => &ask.quote,
            Plan::Blame(blame, _) => &blame.quote,
        }
    }

    fn run(self, watcher: Watcher) -> Result<(Stored, Arc<Turn>)> {
        match self {
            Plan::Ask(ask, turn) => Ok((ask.run(watcher)?.remove(0), turn)),
            Plan::Blame(blame, turn) => Ok((blame.run(watcher)?, turn)),
        }
    }
}

/// Makes the plan, and runs it if the user agrees.
pub fn start(plan: impl FnOnce(Setup) -> Result<Plan> + Send + 'static, shell: &mut Shell) {
    let folders = shell.setup.folders.clone();
    let models = shell.setup.models.clone();
    let variable = shell.setup.variable;
    let work = move |_: &Cancel| {
        // Read now, so that an address which was added just now needs no restart.
        let servers = Config::load(&folders)?.ask;
        plan(Setup::new(folders, models, servers, variable))
    };
    in_box(ProgressBox::default(), work, ask_for_consent, shell);
}

fn ask_for_consent(plan: Plan, shell: &mut Shell) {
    if plan.quote().calls == 0 {
        return run(plan, shell);
    }
    let mut page = DocumentBuilder::default();
    for line in plan.quote().lines() {
        page.line(Tone::Text, &line);
    }
    shell.open(Page::question(
        "Send?",
        page.finish(),
        |(): &mut (), shell| run(plan, shell),
    ));
}

fn run(plan: Plan, shell: &mut Shell) {
    let running = ProgressBox::default();
    let shared = running.progress.clone();
    let post = shell.jobs.post();
    let work = move |cancel: &Cancel| {
        let mut on_progress = |progress: &Progress| {
            let text = progress.to_string();
            let mut shown = locked(&shared);
            if *shown != text {
                *shown = text;
                post.redraw();
            }
        };
        plan.run(Watcher {
            cancel,
            on_progress: &mut on_progress,
        })
    };
    let show = |(stored, turn): (Stored, Arc<Turn>), shell: &mut Shell| {
        shell.send(|viewer: &mut Viewer, _| viewer.outdate_annotations());
        result::show(&stored, &turn, shell);
    };
    in_box(running, work, show, shell);
}

fn in_box<T: Send + 'static>(
    running: ProgressBox,
    work: impl FnOnce(&Cancel) -> Result<T> + Send + 'static,
    then: impl FnOnce(T, &mut Shell) + Send + 'static,
    shell: &mut Shell,
) {
    shell.open(running);
    shell.jobs.run(
        Lane::Experiment,
        work,
        |overlays: &mut Overlays, ended, shell| {
            overlays.close::<ProgressBox>();
            match ended {
                Ok(value) => then(value, shell),
                Err(error) => {
                    let mut page = DocumentBuilder::default();
                    page.line(Tone::Error, &error.to_string());
                    shell.open(Page::new("No result", page.finish()));
                }
            }
        },
    );
}

#[derive(Default)]
struct ProgressBox {
    progress: Arc<Mutex<String>>,
}

impl Overlay for ProgressBox {
    fn scopes(&self) -> Vec<KeyScope> {
        vec![KeyScope::Sending]
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        if action != Action::Back {
            return Afterwards::Stay;
        }
        shell.jobs.cancel(Lane::Experiment);
        shell.tell("stopped; the replies so far are kept, and the next try goes on from them");
        Afterwards::Close
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        let area = centred(room, BOX_WIDTH, 4);
        let progress = locked(&self.progress).clone();
        let title = if progress.is_empty() {
            "Preparing"
        } else {
            "Asking the model"
        };
        canvas.clear(area);
        canvas.titled_pane(area, title, true);
        canvas.paragraphs(&[(progress, Tone::Text)], inside(area), 2);
    }
}
