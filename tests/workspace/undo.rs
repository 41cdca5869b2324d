//! Undo never surprises.

use promptscope::internals::edit::{Caution, Direction, Window};
use promptscope::workspace::Target;
use proptest::prelude::*;

use super::*;

const PATH: &str = "prompts/role.md";

/// Runs a script in a shell of its own, with the program as `$0`.
#[cfg(unix)]
fn shell(sandbox: &Sandbox, script: &str) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", &format!("{script}; true"), support::BINARY]);
    shell
        .current_dir(sandbox.root())
        .env_clear()
        .envs(sandbox.environment());
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn text(sandbox: &Sandbox, path: &str) -> Option<String> {
    std::fs::read_to_string(sandbox.path(path)).ok()
}

/// Without `--yes`, the command shows the step, gives this reason, and leaves the file alone.
#[cfg(unix)]
fn assert_asks(sandbox: &Sandbox, args: &[&str], path: &str, reason: &str) -> String {
    let before = text(sandbox, path);
    let run = sandbox.run(args);
    assert_eq!(run.code, 2, "{run:?}");
    assert!(
        run.stderr.contains(reason) && run.stderr.contains("--yes"),
        "{run:?}"
    );
    assert_eq!(text(sandbox, path), before);
    assert_eq!(sandbox.run(&[args, &["--yes"]].concat()).code, 0);
    assert_ne!(text(sandbox, path), before);
    run.stdout
}

#[cfg(unix)]
#[test]
fn a_committed_file_is_not_deleted_unasked_and_redo_brings_it_back() {
    let sandbox = sandbox(&[]);
    sandbox.run_with_input(&["set", "role"], "Ours.\n");
    shell(
        &sandbox,
        "git init -q; git add prompts; git -c user.name=t -c user.email=t@example.com commit -qm Add",
    );
    let shown = assert_asks(&sandbox, &["undo"], PATH, "a commit");
    assert!(shown.starts_with("This would undo the save of prompts/role.md, from 2"));
    assert!(shown.contains("would be deleted") && shown.ends_with("\n-Ours.\n"));
    assert_eq!(
        sandbox.run(&["redo"]).stdout,
        "redid the save of prompts/role.md\n"
    );
    assert_eq!(sandbox.read(PATH), "Ours.\n");
}

#[cfg(unix)]
#[test]
fn another_windows_save_and_undo_are_shown_first() {
    let sandbox = sandbox(&[]);
    sandbox.run_with_input(&["set", "role"], "Mine.\n");
    shell(&sandbox, "echo Theirs. | \"$0\" set role");
    let shown = assert_asks(&sandbox, &["undo"], PATH, "another window");
    assert!(shown.ends_with("\n-Theirs.\n+Mine.\n"), "{shown}");
    shell(&sandbox, "\"$0\" undo --yes");
    assert_asks(&sandbox, &["redo"], PATH, "another window");
}

#[cfg(unix)]
#[test]
fn a_new_workspace_at_an_old_path_does_not_get_the_old_ones_files_unasked() {
    for removal in ["rm -r w", "rm -r w/*"] {
        let sandbox = Sandbox::new();
        sandbox.run(&["init", "w"]);
        sandbox.run_with_input(&["set", "role", "-w", "w"], "Old.");
        sandbox.run(&["reset", "role", "-w", "w"]);
        shell(&sandbox, removal);
        sandbox.run(&["init", "w"]);
        assert_asks(
            &sandbox,
            &["undo", "-w", "w"],
            "w/prompts/role.md",
            "replaced",
        );
    }
}

#[test]
fn a_window_acts_at_once_only_on_its_own_change_and_takes_only_the_step_that_it_showed() {
    let sandbox = sandbox(&[]);
    let mine = writer(&sandbox);
    let theirs = writer(&sandbox).in_window(Window::Process(7));
    mine.set(&Target::at(PATH), "Mine.").unwrap();
    mine.publish().unwrap();
    mine.undo().unwrap();
    let seen = mine.preview(Direction::Undo).unwrap();
    assert_eq!(seen.caution, None);

    theirs.set(&Target::at(PATH), "Theirs.").unwrap();
    assert!(mine.take(&seen).is_err() && mine.undo().is_err());
    assert_eq!(sandbox.read(PATH), "Theirs.");
    let step = mine.preview(Direction::Undo).unwrap();
    assert_eq!(step.caution, Some(Caution::OtherWindow));
    assert_eq!(step.before.as_deref(), Some("Theirs."));
    assert_eq!(step.after.as_deref(), Some("Mine."));
    mine.take(&step).unwrap();
    assert_eq!(sandbox.read(PATH), "Mine.");
}

#[test]
fn the_history_lists_what_is_undone_until_a_new_change_and_a_dry_run_changes_nothing() {
    let sandbox = sandbox(&[]);
    let listed = || -> Vec<String> {
        let rows = sandbox.json(&["history"]);
        let rows = rows.as_array().unwrap().iter();
        rows.map(|row| format!("{} {}", row["path"].as_str().unwrap(), row["undone"]))
            .collect()
    };
    for key in ["role", "policy", "planning"] {
        sandbox.run_with_input(&["set", key], "Ours.");
    }
    sandbox.run(&["undo"]);
    sandbox.run(&["undo"]);
    assert!(
        sandbox
            .run(&["undo", "--dry-run"])
            .stdout
            .contains("-Ours.")
    );
    assert_eq!(
        listed(),
        [
            "prompts/planning.md true",
            "prompts/policy.md true",
            "prompts/role.md false"
        ]
    );

    sandbox.write("prompts/policy.md", "By hand.");
    assert!(sandbox.run(&["redo"]).stderr.contains("has changed since"));
    assert_eq!(sandbox.read("prompts/policy.md"), "By hand.");
    sandbox.run(&["reset", "role"]);
    assert_eq!(listed(), ["prompts/role.md false"; 2]);
    assert!(sandbox.run(&["redo"]).stderr.contains("nothing to redo"));
}

#[cfg(unix)]
#[test]
fn redoing_the_reset_of_a_link_removes_the_link_and_not_its_file() {
    let sandbox = sandbox(&[("prompts/policy.md", "Shared.")]);
    std::os::unix::fs::symlink("policy.md", sandbox.path(PATH)).unwrap();
    for (args, is_there) in [
        (&["reset", "role"][..], false),
        (&["undo"], true),
        (&["redo"], false),
        (&["undo"], true),
    ] {
        assert_eq!(sandbox.run(args).code, 0);
        assert_eq!(sandbox.path(PATH).is_symlink(), is_there);
        assert_eq!(sandbox.read("prompts/policy.md"), "Shared.");
    }
}

proptest! {
    #![proptest_config(support::seeded(12))]

    /// 0 and 1 save a text, 2 resets, 3 and 4 undo, and 5 redoes.
    #[test]
    fn undo_and_redo_walk_through_the_texts_that_the_file_had(moves in prop::collection::vec(0..6, 1..14)) {
        let sandbox = sandbox(&[]);
        let writer = writer(&sandbox);
        let mut texts = vec![None];
        let mut at = 0;
        for (number, chosen) in moves.into_iter().enumerate() {
            let step = |direction| writer.take(&writer.preview(direction)?);
            let new = match chosen {
                0 | 1 => {
                    writer.set(&Target::at(PATH), &number.to_string()).unwrap();
                    Some(number.to_string())
                }
                2 => {
                    writer.reset(&Target::at(PATH)).unwrap();
                    None
                }
                3 | 4 => {
                    prop_assert_eq!(step(Direction::Undo).is_ok(), at > 0);
                    at = at.max(1) - 1;
                    texts[at].clone()
                }
                _ => {
                    prop_assert_eq!(step(Direction::Redo).is_ok(), at + 1 < texts.len());
                    at = (at + 1).min(texts.len() - 1);
                    texts[at].clone()
                }
            };
            prop_assert_eq!(&text(&sandbox, PATH), &new);
            if new != texts[at] {
                at += 1;
                texts.splice(at.., [new]);
            }
        }
    }
}
