//! `B`: the table of bots against keys. A cell names the layer that wins there.

use ratatui::layout::{Position, Rect};

use super::{WorkspaceScreen, layers, selection_for};
use crate::model::{Layer, Name};
use crate::text::{pad, width};
use crate::ui::action::{Action, Motion};
use crate::ui::keys::KeyScope;
use crate::ui::overlays::{Afterwards, Overlay};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::layout::{Split, inside, split_top, to_u16};
use crate::ui::widgets::{Canvas, Cursor, TextReader, Toned};
use crate::workspace::{Bot, Key, Target, Workspace};

/// The cells that a key's or a bot's name may take.
const WIDEST_KEY: usize = 28;
const WIDEST_BOT: usize = 18;
/// A cell's mark of selection, and the air after it.
const AROUND_A_CELL: usize = 2;
const LEGEND: &str = "( ) not sent in its mode  * unsaved draft";

pub struct Grid {
    workspace: Workspace,
    /// The workspace's own layer, then each bot.
    columns: Vec<Column>,
    row: Cursor,
    column: Cursor,
    reader: TextReader,
    /// The row and column whose layers the reader has.
    previewed: Option<(usize, usize)>,
}

struct Column {
    bot: Option<Name>,
    heading: String,
    /// One for each key.
    cells: Vec<Toned>,
    width: usize,
}

/// Where the parts of the grid are drawn.
struct Areas {
    panes: Split,
    headings: Rect,
    rows: Rect,
    key_width: usize,
}

impl Grid {
    /// It opens on the bot and the section that are selected.
    pub(super) fn of(screen: &WorkspaceScreen) -> Grid {
        let workspace = screen.workspace();
        let mut grid = Grid {
            workspace: workspace.clone(),
            columns: Vec::new(),
            row: Cursor::default(),
            column: Cursor::default(),
            reader: TextReader::default(),
            previewed: None,
        };
        grid.follow(screen);
        let selected = screen.files.target_in(&screen.viewer);
        let key = selected.as_ref().and_then(|it| workspace.key_of(it));
        let is_selected = |other: &Key| key.is_some_and(|key| key.name == other.name);
        grid.row.index = workspace.keys().iter().position(is_selected).unwrap_or(0);
        let is_shown = |column: &Column| column.bot == screen.selection.bot;
        grid.column.index = grid.columns.iter().position(is_shown).unwrap_or(0);
        grid
    }

    /// Takes the files as they are now.
    pub(super) fn follow(&mut self, screen: &WorkspaceScreen) {
        let workspace = screen.workspace();
        let bots = [None].into_iter().chain(workspace.bots().iter().map(Some));
        self.columns = bots.map(|bot| Column::of(screen, bot)).collect();
        self.workspace = workspace.clone();
        self.previewed = None;
        self.go(Motion::Rows(0), 0);
    }

    fn go(&mut self, down: Motion, right: isize) {
        self.row.go(down, self.workspace.keys().len());
        self.column.go(Motion::Rows(right), self.columns.len());
    }

    fn selected(&self) -> (&Key, Option<&str>) {
        let key = &self.workspace.keys()[self.row.index];
        (key, self.columns[self.column.index].bot.as_deref())
    }

    /// `e`, `E` or `r`. The screen goes to the cell's bot, so that the editor previews that one.
    fn act_on_cell(&self, action: Action, shell: &mut Shell) {
        let (key, bot) = self.selected();
        let target = self.workspace.editable(key, bot);
        if action == Action::Reset && !self.workspace.has(&target) {
            let source = self.workspace.winner(key, bot).source();
            return shell.tell(format!(
                "this cell has no override; its text is from {source}"
            ));
        }
        let bot = bot.map(Name::from);
        shell.send(move |screen: &mut WorkspaceScreen, shell| {
            if screen.selection.bot != bot {
                screen.select(selection_for(screen.workspace(), bot), None, shell);
            }
            screen.files.act_on_target(action, target, shell);
        });
    }

    fn areas(&self, room: Rect) -> Areas {
        let keys = self.workspace.keys();
        // The border and the headings take three rows.
        let wanted = to_u16(keys.len() + 3);
        let [first, second] = split_top(room, wanted.min(room.height / 3 * 2 + 1));
        let panes = match second.height {
            0..3 => Split::only_first(room),
            _ => Split {
                first,
                second,
                stacked: false,
            },
        };
        let [headings, rows] = split_top(inside(panes.first), 1);
        let widest = keys.iter().map(|key| width(&key.name)).max().unwrap_or(0);
        Areas {
            key_width: widest.min(WIDEST_KEY).min(usize::from(rows.width) / 2) + 1,
            panes,
            headings,
            rows,
        }
    }

    /// The columns on screen, each with its index and where it starts in a row.
    fn shown_columns(&self, areas: &Areas) -> impl Iterator<Item = (usize, usize)> {
        let indexes = self.column.on_screen(self.columns.len());
        indexes.scan(areas.key_width, |next, index| {
            let start = *next;
            *next += self.columns[index].width;
            Some((index, start))
        })
    }
}

impl Column {
    fn of(screen: &WorkspaceScreen, bot: Option<&Bot>) -> Column {
        let keys = screen.workspace().keys().iter();
        let cells: Vec<_> = keys.map(|key| cell(screen, key, bot)).collect();
        let heading = bot.map_or("no bot", |bot| &bot.id).to_owned();
        let texts = cells.iter().map(|(text, _)| text).chain([&heading]);
        let widest = texts.map(|text| width(text)).max().unwrap_or(0);
        Column {
            bot: bot.map(|bot| bot.id.clone()),
            width: widest.min(WIDEST_BOT) + AROUND_A_CELL,
            heading,
            cells,
        }
    }
}

fn cell(screen: &WorkspaceScreen, key: &Key, bot: Option<&Bot>) -> Toned {
    let workspace = screen.workspace();
    let id = bot.map(|bot| &*bot.id);
    let winner = workspace.winner(key, id);
    let (mut text, mut tone) = match (&winner.target, winner.layer) {
        (Some(Target::System { .. }), _) => ("system.md".to_owned(), Tone::Changed),
        (Some(Target::Advanced { .. }), _) => ("advanced.md".to_owned(), Tone::Changed),
        (_, Layer::Bot) => (Layer::Bot.to_string(), Tone::Changed),
        (_, Layer::Workspace) => (Layer::Workspace.to_string(), Tone::Accent),
        (_, Layer::Default) => (Layer::Default.to_string(), Tone::Text),
    };
    let layer = workspace.layer(&key.name, id);
    if bot.is_some_and(|bot| !workspace.impact(&layer).is_used_by(bot)) {
        (text, tone) = (format!("({text})"), Tone::Dim);
    }
    if screen.files.drafted.contains(&workspace.editable(key, id)) {
        (text, tone) = (format!("{text}*"), Tone::Warning);
    }
    (text, tone)
}

impl Overlay for Grid {
    fn scopes(&self) -> Vec<KeyScope> {
        vec![KeyScope::Layers, KeyScope::Moving]
    }

    fn is_lasting(&self) -> bool {
        true
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        match action {
            Action::Back => return Afterwards::Close,
            Action::Move(motion) => self.go(motion, 0),
            Action::Left => self.go(Motion::Rows(0), -1),
            Action::Right => self.go(Motion::Rows(0), 1),
            Action::ScrollText(way) => self.reader.scroll(Motion::nudge(way)),
            Action::Edit | Action::EditOutside | Action::Reset => self.act_on_cell(action, shell),
            _ => shell.send(move |screen: &mut WorkspaceScreen, shell| {
                screen.files.act(action, shell);
            }),
        }
        Afterwards::Stay
    }

    fn fit(&mut self, room: Rect) {
        let areas = self.areas(room);
        let keys = self.workspace.keys().len();
        self.row.fit(keys, areas.rows.height.into());
        let cells = usize::from(areas.rows.width).saturating_sub(areas.key_width);
        let columns = &self.columns;
        self.column
            .fit_lines(columns.len(), cells, |index| columns[index].width);
        let place = Some((self.row.index, self.column.index));
        if self.previewed != place {
            self.previewed = place;
            let (key, bot) = self.selected();
            self.reader.show(layers::of_key(&self.workspace, key, bot));
        }
        self.reader.fit(inside(areas.panes.second).as_size());
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        let areas = self.areas(room);
        let Split { first, second, .. } = areas.panes;
        canvas.clear(room);
        let mut pane = canvas.titled(first, "Which layer wins", true);
        if self.shown_columns(&areas).count() < self.columns.len() {
            let place = format!("column {}/{}", self.column.index + 1, self.columns.len());
            pane = pane.title_top(canvas.corner(Tone::Dim, &place));
        }
        canvas.render(pane.title_bottom(canvas.corner(Tone::Dim, LEGEND)), first);

        let mut headings = vec![canvas.span(Tone::Dim, &pad("KEY", areas.key_width))];
        for (index, _) in self.shown_columns(&areas) {
            let Column { heading, width, .. } = &self.columns[index];
            headings.push(canvas.span(Tone::Title, &format!(" {} ", pad(heading, width - 2))));
        }
        canvas.line(areas.headings, 0, headings);
        let keys = self.workspace.keys();
        for (line, row) in self.row.on_screen(keys.len()).enumerate() {
            let mut spans = vec![canvas.span(Tone::Text, &pad(&keys[row].name, areas.key_width))];
            for (index, _) in self.shown_columns(&areas) {
                let Column { cells, width, .. } = &self.columns[index];
                let (text, tone) = &cells[row];
                let is_selected = (row, index) == (self.row.index, self.column.index);
                let mark = if is_selected { '>' } else { ' ' };
                let mut span = canvas.span(*tone, &pad(&format!("{mark}{text}"), *width));
                if is_selected {
                    span = span.patch_style(canvas.style(Tone::Selection).not_dim());
                }
                spans.push(span);
            }
            canvas.line(areas.rows, line, spans);
        }

        let (key, bot) = self.selected();
        let title = format!("{}, for {}", key.name, bot.unwrap_or("the workspace"));
        canvas.reader_pane(canvas.titled(second, &title, false), &self.reader, second);
    }

    fn wheel(&mut self, at: Position, motion: Motion, room: Rect) {
        if self.areas(room).panes.second.contains(at) {
            self.reader.scroll(motion);
        } else {
            self.go(motion, 0);
        }
    }

    fn click(&mut self, at: Position, room: Rect) -> Option<Action> {
        let areas = self.areas(room);
        let row = self.row.row_at(areas.rows, at)?;
        let across = usize::from(at.x - areas.rows.x);
        let starts_before = |(_, start): &(usize, usize)| *start <= across;
        let (column, _) = self.shown_columns(&areas).filter(starts_before).last()?;
        if (row, column) == (self.row.index, self.column.index) {
            return Some(Action::Edit);
        }
        (self.row.index, self.column.index) = (row, column);
        self.go(Motion::Rows(0), 0);
        None
    }
}
