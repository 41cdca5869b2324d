//! Runs `promptscope demo` in a pseudo-terminal and puts its screens into the docs: a colour picture
//! in `docs/screen.svg`, and text under each `<!-- screen: NAME -->` of the README.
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
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let home = tempfile::tempdir().expect("a scratch home");

    let mut wide = demo(home.path(), 160, 33);
    wide.send("}}kkkk")
        .wait_for("Move fast")
        .send("r")
        .wait_for("takes over")
        .send("y")
        .wait_for("replayed:");
    std::fs::write(
        root.join("docs/screen.svg"),
        svg(settled(wide.send("6").wait_for("? help"))),
    )
    .expect("a writable picture");
    wide.send("q").finish();

    let mut readme = std::fs::read_to_string(root.join("README.md")).expect("the README");
    let mut small = demo(home.path(), 80, 34);
    small.send("}}").wait_for("Ask before every");
    insert(&mut readme, "see", settled(&mut small));
    small
        .send("kkkke\x1b[B\x1b[B\x1b[B\x0bAsk a person before every production deploy.")
        .wait_for("turns would change");
    insert(&mut readme, "edit", settled(&mut small));
    small.send("\x13").wait_for("saved bots").send("q").finish();
    std::fs::write(root.join("README.md"), readme).expect("a writable README");
    ExitCode::SUCCESS
}

fn demo(home: &Path, columns: u16, rows: u16) -> Pty {
    let mut command = CommandBuilder::new(std::env::current_exe().expect("our own path"));
    command.args(["demo", "--theme", "dark"]);
    command.env_clear();
    command.env("HOME", home);
    let mut pty = Pty::spawn(command, columns, rows);
    pty.wait_for("3 findings");
    pty
}

/// The screen once colours and previews have arrived.
fn settled(pty: &mut Pty) -> &vt100::Screen {
    while pty.read(Duration::from_millis(700)) {}
    pty.parser.screen()
}

fn insert(readme: &mut String, name: &str, screen: &vt100::Screen) {
    let opening = format!("<!-- screen: {name} -->\n```text\n");
    let start = readme.find(&opening).expect("the marker") + opening.len();
    let end = start + readme[start..].find("```").expect("the closing fence");
    let rows: String = screen
        .rows(0, u16::MAX)
        .map(|row| format!("{}\n", row.trim_end()))
        .collect();
    readme.replace_range(start..end, &rows);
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
