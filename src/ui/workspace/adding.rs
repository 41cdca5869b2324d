//! Ctrl-N: the menu of everything that can be added, and adding memories, Jinja templates and includes.

use super::{WorkspaceFiles, WorkspaceScreen, creating, expecting};
use crate::model::Name;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{LinePrompt, List, MenuEntry, OnKey};
use crate::ui::shell::Shell;
use crate::ui::viewer::Jump;
use crate::workspace::{Key, Target};
use crate::{Error, Result};

/// What is done with the key that was picked, at a bot's layer or at the workspace's.
type WithKey = fn(&mut WorkspaceFiles, Key, Option<Name>, &mut Shell) -> Result<()>;

pub(super) fn menu(screen: &WorkspaceScreen) -> List {
    let (selection, mode) = (screen.selection.clone(), screen.shown_mode());
    let mut entries = vec![MenuEntry::named(&["memory", "for every bot"], memory(None))];
    if let Some(bot) = &selection.bot {
        let cells = ["memory", &format!("for {bot} only")];
        entries.push(MenuEntry::named(&cells, memory(Some(bot.clone()))));
    }
    entries.extend([
        MenuEntry::named(&["expectation", "for this scenario's test"], |shell| {
            shell.attempt(expecting::open_menu)
        }),
        MenuEntry::named(
            &["Jinja template", "a key's text, with conditions and loops"],
            pick_key("Write which key in Jinja?", make_jinja),
        ),
        MenuEntry::named(
            &["include", "a part that templates can share"],
            pick_key("Include it in which key?", ask_for_part),
        ),
        MenuEntry::named(
            &["skill", "instructions for a kind of task"],
            creating::ask_for_skill,
        ),
        MenuEntry::named(&["scenario", "one turn's inputs"], |shell| {
            creating::ask_for_scenario(selection, shell)
        }),
        MenuEntry::named(&["bot"], |shell| creating::ask_for_bot(mode, shell)),
    ]);
    List::menu_of("Add", &[Left("NEW"), Left("WHAT")], entries)
}

fn memory(bot: Option<Name>) -> impl OnKey {
    let add = move |screen: &mut WorkspaceScreen, text: &str, shell: &mut Shell| {
        let files = &mut screen.files;
        let (id, path) = files
            .writer
            .remember(&files.workspace, text, bot.as_deref())?;
        files.after_write(Ok(format!("added {id} to {path}; u undoes it")), shell);
        screen.destination = Some(Jump::to(screen.viewer.turn().id, Some(id.as_str().into())));
        Ok(())
    };
    |shell: &mut Shell| shell.open(LinePrompt::new("What to remember", "", add))
}

/// The menu opens on the key of the selected section.
fn pick_key(title: &'static str, then: WithKey) -> impl OnKey {
    let open = move |screen: &mut WorkspaceScreen, shell: &mut Shell| {
        let workspace = screen.workspace();
        let bot = screen.selection.bot.clone();
        let bot = bot.filter(|_| !screen.files.on_workspace_layer);
        let selected = screen.files.target_in(&screen.viewer);
        let selected = selected.as_ref().and_then(|it| workspace.key_of(it));
        let entries = workspace.keys().iter().map(|key| {
            let path = Target::jinja(&key.name, bot.as_deref()).path();
            let (own, bot) = (key.clone(), bot.clone());
            let choose = move |shell: &mut Shell| {
                shell.attempt(move |files, shell| then(files, own, bot, shell));
            };
            MenuEntry::named(&[&key.name, &path], choose)
                .current_if(selected.is_some_and(|it| it.name == key.name))
        });
        let headings = [Left("KEY"), Left("WRITES")];
        shell.open(List::menu_of(title, &headings, entries.collect()));
    };
    move |shell: &mut Shell| shell.send(open)
}

fn make_jinja(
    files: &mut WorkspaceFiles,
    key: Key,
    bot: Option<Name>,
    shell: &mut Shell,
) -> Result<()> {
    let bot = bot.as_deref();
    let mut target = files.workspace.editable_layer(&key.name, bot);
    if !target.is_jinja() {
        refuse_draft(files, &target)?;
        target = files.writer.make_jinja(&files.workspace, &key, bot)?;
        let done = format!("{} has the text now; u undoes that", target.path());
        files.after_write(Ok(done), shell);
    }
    files.edit(&target, shell);
    Ok(())
}

fn ask_for_part(
    files: &mut WorkspaceFiles,
    key: Key,
    bot: Option<Name>,
    shell: &mut Shell,
) -> Result<()> {
    refuse_draft(
        files,
        &files.workspace.editable_layer(&key.name, bot.as_deref()),
    )?;
    let include = move |files: &mut WorkspaceFiles, name: &str, shell: &mut Shell| {
        let bot = bot.as_deref();
        let part = files.writer.include(&files.workspace, &key, bot, name)?;
        let host = Target::jinja(&key.name, bot).path();
        files.after_write(Ok(format!("{host} includes this at its end")), shell);
        files.edit(&part, shell);
        Ok(())
    };
    let title = "Name of the part in prompts/parts, new or not";
    shell.open(LinePrompt::new(title, "", include));
    Ok(())
}

/// The draft would be of a file that is gone or has changed.
fn refuse_draft(files: &WorkspaceFiles, target: &Target) -> Result<()> {
    if !files.drafted.contains(target) {
        return Ok(());
    }
    Err(Error::NotApplicable(format!(
        "save or discard your draft of {} first",
        target.path()
    )))
}
