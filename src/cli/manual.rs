//! `skill`, and `completions` and `man`, which are made from the argument definitions.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Arguments, Context, Outcome};
use crate::{Error, Result};

pub fn skill(context: &mut Context) -> Result<Outcome> {
    context.out.document(include_str!("SKILL.md"))?;
    Ok(Outcome::Success)
}

pub fn completions(shell: Shell, context: &mut Context) -> Result<Outcome> {
    // The generator panics if it cannot write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "promptscope", &mut script);
    context.out.write_all(&script).map_err(Error::Output)?;
    Ok(Outcome::Success)
}

/// One page for the program and all of its commands.
pub fn page(context: &mut Context) -> Result<Outcome> {
    write_page(&mut context.out).map_err(Error::Output)?;
    Ok(Outcome::Success)
}

fn write_page(out: &mut dyn Write) -> io::Result<()> {
    let mut program = Arguments::command().disable_help_subcommand(true);
    let commands: Vec<_> = program.get_subcommands().cloned().collect();
    program.build();
    let man = Man::new(program);
    man.render_title(out)?;
    man.render_name_section(out)?;
    man.render_synopsis_section(out)?;
    man.render_description_section(out)?;
    man.render_options_section(out)?;
    writeln!(out, ".SH COMMANDS")?;
    for command in commands {
        writeln!(out, ".SS {}", command.get_name())?;
        let name = format!("promptscope {}", command.get_name());
        let man = Man::new(command.bin_name(name).disable_help_flag(true));
        let mut roff = Vec::new();
        man.render_synopsis_section(&mut roff)?;
        man.render_description_section(&mut roff)?;
        man.render_options_section(&mut roff)?;
        for line in String::from_utf8_lossy(&roff).lines() {
            let line = if line.starts_with(".SH") { ".PP" } else { line };
            writeln!(out, "{line}")?;
        }
    }
    man.render_extra_section(out)
}
