#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};
use std::time::Duration;

use promptscope::workspace::Target;

use super::*;

const PATH: &str = "prompts/role.md";

#[test]
fn permissions_and_links_survive_a_save_a_reset_and_an_undo() {
    let sandbox = sandbox(&[
        ("common/role.md", "Shared."),
        ("prompts/policy.md", "Private."),
    ]);
    symlink("../common/role.md", sandbox.path(PATH)).unwrap();
    fs::set_permissions(
        sandbox.path("prompts/policy.md"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    for key in ["role", "policy"] {
        let codes = [
            sandbox.run_with_input(&["set", key], "New."),
            sandbox.run(&["reset", key]),
            sandbox.run(&["undo"]),
        ];
        assert_eq!(codes.map(|run| run.code), [0; 3]);
    }
    assert!(sandbox.path(PATH).is_symlink() && sandbox.read("common/role.md") == "New.");
    assert_eq!(
        sandbox
            .path("prompts/policy.md")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn no_name_or_link_leads_a_write_outside() {
    let outside = Sandbox::new();
    outside.write("role.md", "Theirs.");
    let sandbox = sandbox(&[("prompts/.keep", ""), ("bots/b/bot.toml", "")]);
    symlink(outside.path("role.md"), sandbox.path(PATH)).unwrap();
    symlink(outside.path("new.md"), sandbox.path("prompts/policy.md")).unwrap();
    symlink(outside.root(), sandbox.path("bots/b/prompts")).unwrap();
    let absolute = outside.path("x").display().to_string();
    let commands: [&[&str]; 7] = [
        &["set", "role"],
        &["set", "policy"],
        &["set", "planning", "--bot", "b"],
        &["reset", "role", "--bot", "b"],
        &["set", "../x"],
        &["set", &absolute],
        &["set", "role", "--bot", ".."],
    ];
    commands
        .iter()
        .for_each(|args| assert_eq!(sandbox.run_with_input(args, "Mine.").code, 2, "{args:?}"));
    let writer = writer(&sandbox);
    for name in ["..", "../x", &absolute, "", "a\\b"] {
        assert!(
            writer.create_bot(name, "task").is_err()
                && writer.create_scenario(name, None, None).is_err()
        );
        assert!(
            writer.set(&Target::key(name, None), "x").is_err()
                && writer.set_advanced(name, true).is_err()
        );
        assert!(
            open(&sandbox)
                .begin(&Target::File { path: name.into() })
                .is_err()
        );
    }
    assert_eq!(
        (
            outside.root().read_dir().unwrap().count(),
            outside.read("role.md").as_str()
        ),
        (1, "Theirs.")
    );
}

#[test]
fn a_kill_during_a_save_leaves_the_old_text_or_the_new() {
    let (old, new) = ("old\n".repeat(200_000), "new\n".repeat(200_000));
    let sandbox = sandbox(&[(PATH, &old), ("new.txt", &new)]);
    for delay in (0..60).step_by(2) {
        let input = fs::File::open(sandbox.path("new.txt")).unwrap();
        let mut child = sandbox
            .command(&["set", "role"])
            .stdin(input)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(delay));
        child.kill().and_then(|()| child.wait()).unwrap();
        if sandbox.read(PATH) == new {
            assert_eq!(sandbox.run(&["undo"]).code, 0);
        }
        assert!(sandbox.read(PATH) == old);
        assert_eq!(open(&sandbox).problems(), []);
        sandbox.run(&["reset", "policy"]);
        assert_eq!(sandbox.path("prompts").read_dir().unwrap().count(), 1);
    }
}

/// A limit on the size of files fails a write half way, as a full disk does.
#[test]
fn a_full_disk_loses_nothing() {
    let large = "text\n".repeat(20_000);
    for (old, new, command) in [
        ("Small.", &*large, "set"),
        (&*large, "Small.", "set"),
        (&*large, "", "reset"),
    ] {
        let sandbox = sandbox(&[("new.txt", new)]);
        sandbox.run_with_input(&["set", "role"], old);
        let script = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" {command} role < new.txt");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script, support::BINARY])
            .current_dir(sandbox.root())
            .envs(sandbox.environment())
            .env("TMPDIR", sandbox.root());
        let output = shell.output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8(output.stderr)
                .unwrap()
                .contains("cannot write")
        );
        assert!(
            sandbox.read(PATH) == old && sandbox.path("prompts").read_dir().unwrap().count() == 1
        );
        assert_eq!(
            (sandbox.run(&["undo"]).code, sandbox.path(PATH).exists()),
            (0, false)
        );
    }
}

#[test]
fn a_write_through_a_link_names_everyone_that_it_reaches_and_a_read_only_file_is_left_alone() {
    let (shared, own) = (
        "prompts/default_session_system.md",
        "bots/a/prompts/default_session_system.md",
    );
    let sandbox = sandbox(&[(shared, "Old."), (own, ""), ("bots/b/bot.toml", "")]);
    std::fs::remove_file(sandbox.path(own)).unwrap();
    std::os::unix::fs::symlink(sandbox.path(shared), sandbox.path(own)).unwrap();
    let set = |text| sandbox.run_with_input(&["set", "default_session_system", "--bot", "a"], text);
    assert_eq!(
        set("New.").stdout,
        format!("wrote {own}; reaches a, b; one file with {shared}\n")
    );
    std::fs::set_permissions(
        sandbox.path(shared),
        std::os::unix::fs::PermissionsExt::from_mode(0o444),
    )
    .unwrap();
    assert!(set("Newer.").stderr.contains("is read-only") && sandbox.read(shared) == "New.");
}
