//! The list of commands in `--help`, grouped by job.

use clap::Command;
use clap::builder::StyledStr;

/// A command that no group names is listed in the last.
const GROUPS: [(&str, &str); 5] = [
    (
        "Find a fault and prove its fix",
        "demo record check blame rerun ask",
    ),
    (
        "Read a run",
        "turns conversations show find diff prompts costs compare replay",
    ),
    ("Review and share", "mark contrast export"),
    (
        "Write prompts in a workspace",
        "init render test templates set reset changes undo redo history publish",
    ),
    ("More", ""),
];
const NAME_WIDTH: usize = 14;

pub fn with_grouped_commands(program: Command) -> Command {
    let styles = program.get_styles();
    let (heading, literal) = (*styles.get_header(), *styles.get_literal());
    let mut left: Vec<&Command> = program.get_subcommands().collect();
    let mut list = String::new();
    for (title, names) in GROUPS {
        let mut group = Vec::new();
        for name in names.split(' ') {
            group.extend(left.extract_if(.., |it| name.is_empty() || it.get_name() == name));
        }
        list += &format!("{heading}{title}:{heading:#}\n");
        for command in group {
            let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
            list += &format!("  {literal}{name:NAME_WIDTH$}{literal:#} {about}\n");
        }
        list.push('\n');
    }
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}\
         {heading}Arguments:{heading:#}\n{{positionals}}\n\n{heading}Options:{heading:#}\n{{options}}"
    );
    program.help_template(StyledStr::from(template))
}
