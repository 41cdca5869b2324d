//! Follows literals through the statements of each function, without running anything.
//!
//! Each expression gives [`Pieces`], and each variable holds some. After a branch, a variable holds
//! what all arms left in common and then a block of what each added. Once a text goes somewhere that
//! is not followed, such as a call or a `return`, it is *used*: it becomes a template as it then is.

mod calls;
mod control;

use std::collections::BTreeMap;
use std::rc::Rc;

use tree_sitter::Node;

use super::pieces::{self, Built, Piece, Pieces, Use};
use super::shapes::{self, Shape, children, line_of};
use super::strings::Strings;
use crate::sources::Language;
use crate::template::{Indent, Treatment, Treatments, is_prose, names_in};

/// Code that is nested more deeply, and a text of more pieces, is not followed.
const DEEPEST: usize = 100;
const MOST_PIECES: usize = 500;

type Variables<'t> = BTreeMap<&'t str, Rc<Pieces>>;

struct Flow<'s, 't> {
    strings: &'s mut Strings<'t>,
    built: Vec<Built>,
    variables: Variables<'t>,
    /// What the file's own variables hold once it has been loaded.
    constants: Variables<'t>,
    /// The functions that are still to be followed, with their names.
    functions: Vec<(Node<'t>, Option<&'t str>)>,
    /// The function that is being followed.
    function: Option<Node<'t>>,
    /// What a literal here would be called, and the conditions and loops around it.
    name: Option<&'t str>,
    conditions: Vec<String>,
    /// What each loop goes over, and its words.
    loops: Vec<(&'t str, String)>,
    /// Whether a `break` or a `continue` was passed in this loop.
    has_jumped: bool,
    is_raising: bool,
    treatment: Treatment,
    depth: usize,
}

/// Gives the texts that are built of several pieces, and tells each literal where it stands.
pub fn follow<'t>(root: Node<'t>, strings: &mut Strings<'t>) -> Vec<Built> {
    let mut flow = Flow {
        strings,
        built: Vec::new(),
        variables: Variables::new(),
        constants: Variables::new(),
        functions: Vec::new(),
        function: None,
        name: None,
        conditions: Vec::new(),
        loops: Vec::new(),
        has_jumped: false,
        is_raising: false,
        treatment: Treatment::Kept,
        depth: 0,
    };
    flow.note_docstring(Some(root));
    flow.use_children(root);
    flow.constants = flow.leave_scope();
    while let Some((function, name)) = flow.functions.pop() {
        (flow.function, flow.name) = (Some(function), name);
        flow.note_docstring(function.child_by_field_name("body"));
        flow.use_children(function);
        flow.leave_scope();
    }
    flow.note_loops_over_constants();
    flow.built
}

impl<'t> Flow<'_, 't> {
    fn code(&self, node: Node) -> &'t str {
        &self.strings.source[node.byte_range()]
    }

    /// A file's variables and an object's fields may be used from elsewhere.
    fn leave_scope(&mut self) -> Variables<'t> {
        let variables = std::mem::take(&mut self.variables);
        for (name, text) in &variables {
            let is_visible = self.function.is_none() || name.contains('.');
            if is_visible && pieces::all(text).len() > 1 {
                self.use_text(text.to_vec(), Some(name));
            }
        }
        variables
    }

    fn value(&mut self, node: Node<'t>) -> Pieces {
        if self.depth == DEEPEST {
            return unknown(node);
        }
        self.depth += 1;
        let known = match self.strings.number_of(node) {
            Some(number) => Some(self.literal(node, number)),
            None => self.known_value(node),
        };
        self.depth -= 1;
        let known = known.filter(|text| pieces::all(text).len() <= MOST_PIECES);
        known.unwrap_or_else(|| unknown(node))
    }

    fn known_value(&mut self, node: Node<'t>) -> Option<Pieces> {
        match shapes::of(node, self.strings.source) {
            Shape::Same(inner) | Shape::Spread(inner) => return Some(self.value(inner)),
            Shape::Sum(operands) => {
                return Some(operands.into_iter().flat_map(|it| self.value(it)).collect());
            }
            Shape::Choice(clauses) => return self.choice(clauses),
            Shape::Comprehension(item, clauses) => return self.comprehension(item, &clauses),
            Shape::List => return Some(self.list(node)),
            Shape::Call(call) => return self.call(call),
            Shape::Percent(template, values) => return self.formatted(template, &[values]),
            Shape::Name => return Some(self.variable(self.code(node))?.to_vec()),
            Shape::Part(whole) => {
                self.alter(whole, Treatment::Reworked);
                for index in children(node).into_iter().skip(1) {
                    self.use_node(index);
                }
            }
            Shape::Nothing => return Some(Vec::new()),
            Shape::Loop(clause) => self.repeat(node, clause),
            Shape::Assign(target, value) => {
                let text = self.named(target, |flow| flow.value(value));
                self.assign(target, text);
            }
            Shape::Append(target, value) => {
                let text = self.named(target, |flow| flow.value(value));
                self.append(target, text);
            }
            // In `RULES = Field(description="…")`, the variable says more than the keyword.
            Shape::Argument(_, value) if self.function.is_none() && self.name.is_some() => {
                self.use_node(value);
            }
            Shape::Entry(key, value) | Shape::Argument(key, value) => {
                self.named(key, |flow| flow.use_node(value));
            }
            Shape::Return => {
                for result in children(node) {
                    let text = self.value(result);
                    self.use_text(text, self.name);
                }
            }
            Shape::Raise => {
                let was_raising = std::mem::replace(&mut self.is_raising, true);
                self.use_children(node);
                self.is_raising = was_raising;
            }
            Shape::Jump => self.has_jumped = true,
            Shape::Function => {
                let own = node.child_by_field_name("name").map(|it| self.code(it));
                self.functions.push((node, own.or(self.name)));
            }
            Shape::Class => self.named(node.child_by_field_name("name")?, |flow| {
                flow.note_docstring(node.child_by_field_name("body"));
                flow.use_children(node);
            }),
            Shape::Other => self.use_children(node),
        }
        None
    }

    fn literal(&mut self, node: Node<'t>, number: usize) -> Pieces {
        let literal = &mut self.strings.literals[number];
        literal.name = self.name.map(str::to_owned);
        literal.code.is_remark |= self.is_raising;
        if is_prose(&literal.text) {
            literal.code.conditions = self.conditions.clone();
        }
        let mut fills = Vec::new();
        for (place, code) in self.strings.pasted[number].clone().into_iter().enumerate() {
            let Some(code) = code else { continue };
            let text = self.value(code);
            // One literal stays the value of its hole.
            let is_built = pieces::all(&text).len() > 1 && !pieces::is_list(&text);
            let is_local = self.is_local(node, &text);
            if is_built && is_local && pieces::has_wording(&text, self.strings) {
                fills.push((place, text));
            } else {
                self.use_text(text, self.name);
            }
        }
        vec![Piece::Literal(Use {
            number,
            fills,
            ..Use::default()
        })]
    }

    /// Whether the text is all written in the present function, or else in this statement.
    fn is_local(&self, statement: Node, text: &[Piece]) -> bool {
        let home = self.function.unwrap_or(statement);
        let lines = line_of(home)..=home.end_position().row as u32 + 1;
        let literals = pieces::uses(text).map(|used| &self.strings.literals[used.number]);
        let mut firsts = literals.filter_map(|literal| literal.lines.first());
        firsts.all(|(_, line)| lines.contains(line))
    }

    fn list(&mut self, node: Node<'t>) -> Pieces {
        let items = children(node);
        let wording = |item: &Node| {
            let number = self.strings.number_of(*item)?;
            is_prose(&self.strings.literals[number].text).then_some(number)
        };
        let numbers: Option<Vec<usize>> = items.iter().map(wording).collect();
        let numbers = numbers.unwrap_or_default();
        for number in &numbers {
            self.strings.literals[*number].list = Some(numbers[0]);
        }
        let mut list = Vec::new();
        for item in items {
            match (self.value(item), shapes::of(item, self.strings.source)) {
                (several, Shape::Spread(_)) => list.extend(several),
                (text, _) => list.push(Piece::Item(text)),
            }
        }
        list
    }

    /// The file's lists are not followed into functions, since any code may change them.
    fn variable(&self, name: &str) -> Option<Rc<Pieces>> {
        let constant = || self.constants.get(name).filter(|it| !pieces::is_list(it));
        self.variables.get(name).or_else(constant).cloned()
    }

    fn assign(&mut self, target: Node<'t>, text: Pieces) {
        let name = self.code(target);
        let is_variable = matches!(shapes::of(target, self.strings.source), Shape::Name);
        let is_text = text.is_empty() || pieces::uses(&text).next().is_some();
        if is_variable && is_text && pieces::all(&text).len() <= MOST_PIECES {
            self.variables.insert(name, Rc::new(text));
        } else {
            self.variables.remove(name);
            if let Shape::Part(whole) = shapes::of(target, self.strings.source) {
                self.alter(whole, Treatment::Reworked);
            }
            self.use_text(text, self.name);
        }
    }

    /// The code does something unknown to the node's value. If that is a list, it may change it.
    fn alter(&mut self, node: Node<'t>, mut treatment: Treatment) {
        let text = self.value(node);
        let name = Some(self.code(node)).filter(|name| self.variables.contains_key(name));
        if let Some(name) = name.filter(|_| pieces::is_list(&text)) {
            self.variables.remove(name);
        }
        if pieces::is_list(&text) {
            // Items may go, and the others stay as they are.
            treatment = Treatment::Unknown;
        }
        let outer = std::mem::replace(&mut self.treatment, treatment);
        self.use_text(text, name.or(self.name));
        self.treatment = outer;
    }

    fn append(&mut self, target: Node<'t>, text: Pieces) {
        let before = self.variable(self.code(target));
        let before = before.map_or_else(|| unknown(target), |it| it.to_vec());
        self.assign(target, [before, text].concat());
    }

    fn named<T>(&mut self, name: Node, work: impl FnOnce(&mut Self) -> T) -> T {
        let name = names_in(self.code(name)).next_back().or(self.name);
        let outer = std::mem::replace(&mut self.name, name);
        let result = work(self);
        self.name = outer;
        result
    }

    fn use_children(&mut self, node: Node<'t>) {
        for child in children(node) {
            self.use_node(child);
        }
    }

    fn use_node(&mut self, node: Node<'t>) {
        let text = self.value(node);
        let name = Some(self.code(node)).filter(|name| self.variables.contains_key(name));
        self.use_text(text, name.or(self.name));
    }

    fn use_text(&mut self, mut text: Pieces, name: Option<&str>) {
        if !pieces::has_wording(&text, self.strings) {
            return;
        }
        if pieces::is_list(&text) {
            pieces::map_items(text, &mut |item| {
                self.use_text(item, name);
                Vec::new()
            });
            return;
        }
        // Nothing would show where a value at the start begins.
        let is_value = |piece: &&Piece| matches!(piece, Piece::Value(..));
        text.drain(..text.iter().take_while(is_value).count());
        if let [Piece::Literal(only)] = &text[..]
            && only.fills.is_empty()
        {
            let code = &mut self.strings.literals[only.number].code;
            code.stands_alone = true;
            code.treatments.add(self.treatment);
        } else if let Some(known) = self.built.iter_mut().find(|known| known.pieces == text) {
            known.treatments.add(self.treatment);
        } else {
            let name = name.and_then(|name| name.rsplit('.').next());
            let mut treatments = Treatments::default();
            treatments.add(self.treatment);
            self.built.push(Built {
                pieces: text,
                name: name.map(str::to_owned),
                treatments,
            });
        }
    }

    fn note_docstring(&mut self, body: Option<Node<'t>>) {
        let first = |node: Node<'t>| children(node).into_iter().next();
        let statement = body.and_then(first);
        let statement = statement.filter(|it| it.kind() == "expression_statement");
        let number = statement.and_then(|it| self.strings.number_of(first(it)?));
        if let Some(number) = number.filter(|_| self.strings.language == Language::Python) {
            let literal = &mut self.strings.literals[number];
            literal.indent = Indent::AfterFirstLine;
            literal.code.is_remark = true;
        }
    }
}

fn unknown(node: Node) -> Pieces {
    vec![Piece::Value(node.byte_range(), line_of(node))]
}
