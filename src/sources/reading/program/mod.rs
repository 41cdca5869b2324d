//! The texts of a Python, JavaScript or TypeScript program, read with a real parser.
//!
//! `strings` finds each literal. `flow` then follows the literals through each function, and notes
//! the `pieces` that the code puts together. Every literal is a template, and so is every text that
//! is built of several. Where the code does more than `flow` understands, the built text does not
//! fit what was sent, and its literals are still matched one by one. `shapes` hides the grammars.

mod flow;
mod pieces;
mod shapes;
mod strings;

use tree_sitter::{Node, Parser, Tree};

use super::{Language, Literal};

/// The literals, then the texts that are built of them, and the code without its wording.
pub fn literals(text: &str, language: Language) -> (Vec<Literal>, String) {
    let Some(tree) = parse(text, language) else {
        return (Vec::new(), text.to_owned());
    };
    let mut strings = strings::Strings::of(tree.root_node(), text, language);
    let mut frame = strings.frame();
    if tree.root_node().has_error() {
        frame += "\n(a syntax error)";
    }
    let built = flow::follow(tree.root_node(), &mut strings);
    let built = built.iter().map(|text| text.literal(&strings));
    let built: Vec<Literal> = built.collect();
    strings.literals.extend(built);
    (strings.literals, frame)
}

pub fn faulty_line(text: &str, language: Language) -> Option<usize> {
    let tree = parse(text, language)?;
    let mut node = Some(tree.root_node()).filter(Node::has_error)?;
    while let Some(inner) = node.children(&mut tree.walk()).find(Node::has_error) {
        node = inner;
    }
    Some(node.start_position().row + 1)
}

fn parse(text: &str, language: Language) -> Option<Tree> {
    let with = |grammar: tree_sitter::Language| {
        let mut parser = Parser::new();
        parser.set_language(&grammar).ok()?;
        parser.parse(text, None)
    };
    if language == Language::Python {
        return with(tree_sitter_python::LANGUAGE.into());
    }
    // `<T>x` is an element in one grammar and a cast in the other.
    let is_valid = |tree: &Tree| !tree.root_node().has_error();
    let with_elements = with(tree_sitter_typescript::LANGUAGE_TSX.into())?;
    if is_valid(&with_elements) {
        return Some(with_elements);
    }
    let with_casts = with(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
    Some(with_casts.filter(is_valid).unwrap_or(with_elements))
}
