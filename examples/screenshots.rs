//! Runs the interface in a pseudo-terminal, and draws its screens as the pictures in `docs`.
//!
//!     cargo run --release --example screenshots

#[path = "../tests/support/pty.rs"]
mod pty;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use portable_pty::CommandBuilder;
use pty::Pty;

const CELL: (f32, f32) = (8.4, 17.0);
const MARGIN: f32 = 12.0;
const FOREGROUND: &str = "#d8d8d8";
const BACKGROUND: &str = "#1a1b20";

fn main() -> ExitCode {
    // The script is its own subject, so it always shows the code that it was built from.
    if std::env::args().len() > 1 {
        return promptscope::main();
    }
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let home = tempfile::tempdir().expect("a scratch home");

    let arguments = ["support.jsonl", "--sources", "app", "--turn", "3"];
    let mut recorded = open(&arguments, home.path(), 116, 38);
    recorded.wait_for("if member").send("jjj2");
    draw(&mut recorded, &docs.join("screen.svg"));
    recorded.send("q").finish();

    let mut demo = open(&["demo"], home.path(), 116, 28);
    demo.wait_for("3 findings")
        .send("}}")
        .wait_for("Ask before every")
        .send("kkkke\x1b[B\x1b[B\x1b[B\x0bAsk a person before every production deploy.")
        .wait_for("turns would change");
    draw(&mut demo, &docs.join("editor.svg"));
    demo.send("\x13").wait_for("saved bots").send("q").finish();
    ExitCode::SUCCESS
}

fn open(arguments: &[&str], home: &Path, columns: u16, rows: u16) -> Pty {
    let mut command = CommandBuilder::new(std::env::current_exe().expect("our own path"));
    command.args(arguments);
    command.args(["--theme", "dark"]);
    command.cwd(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bookshop"));
    command.env_clear();
    command.env("HOME", home);
    Pty::spawn(command, columns, rows)
}

/// Writes the screen once colours and previews have arrived.
fn draw(pty: &mut Pty, path: &Path) {
    while pty.read(Duration::from_secs(2)) {}
    std::fs::write(path, svg(pty.parser.screen())).expect("a writable picture");
}

/// Each character is placed by its cell, so the picture holds in any monospaced font.
fn svg(screen: &vt100::Screen) -> String {
    let (rows, columns): (u16, u16) = (screen.size().0.into(), screen.size().1.into());
    let width = f32::from(columns) * CELL.0 + 2.0 * MARGIN;
    let height = f32::from(rows) * CELL.1 + 2.0 * MARGIN;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width:.0} {height:.0}\" font-size=\"14\" \
         font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"{BACKGROUND}\"/>\n"
    );
    let left = |column: u16| MARGIN + f32::from(column) * CELL.0;
    for row in 0..rows {
        let top = MARGIN + f32::from(row) * CELL.1;
        let cells: Vec<_> = (0..columns)
            .filter_map(|column| Some((column, screen.cell(row, column)?)))
            .collect();
        let look = |cell: &vt100::Cell| {
            (
                colour(cell.fgcolor()),
                colour(cell.bgcolor()),
                cell.bold(),
                cell.italic(),
            )
        };
        for run in cells.chunk_by(|a, b| look(a.1) == look(b.1)) {
            let (foreground, background, bold, italic) = look(run[0].1);
            if let Some(fill) = background {
                let x = left(run[0].0);
                let wide = run.len() as f32 * CELL.0 + 0.4;
                svg += &format!(
                    "<rect x=\"{x:.1}\" y=\"{top}\" width=\"{wide:.1}\" height=\"{}\" fill=\"{fill}\"/>\n",
                    CELL.1
                );
            }
            svg += &format!(
                "<g fill=\"{}\"{}{}>",
                foreground.as_deref().unwrap_or(FOREGROUND),
                if bold { " font-weight=\"bold\"" } else { "" },
                if italic { " font-style=\"italic\"" } else { "" }
            );
            for word in run
                .split(|(_, cell)| cell.contents().trim().is_empty())
                .filter(|word| !word.is_empty())
            {
                let text: String = word.iter().map(|(_, cell)| cell.contents()).collect();
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                let x = left(word[0].0);
                let wide = word.len() as f32 * CELL.0;
                svg += &format!(
                    "<text x=\"{x:.1}\" y=\"{}\" textLength=\"{wide:.1}\">{text}</text>",
                    top + 13.0
                );
            }
            svg += "</g>\n";
        }
    }
    svg + "</svg>\n"
}

/// The dark theme uses the colour cube and the grey ramp of the 256-colour palette.
fn colour(colour: vt100::Color) -> Option<String> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match colour {
        vt100::Color::Idx(index @ 232..) => [8 + 10 * (index - 232); 3],
        vt100::Color::Idx(index @ 16..) => {
            [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level)
        }
        vt100::Color::Rgb(red, green, blue) => [red, green, blue],
        _ => return None,
    };
    Some(format!("#{red:02x}{green:02x}{blue:02x}"))
}
