//! What a node of either grammar does, as far as texts are concerned.

use tree_sitter::Node;

use crate::template::Logic;
use crate::text::one_line;

/// Code is quoted up to so many bytes.
const LONGEST_QUOTE: usize = 300;

pub enum Shape<'t> {
    /// Parentheses or a cast around this.
    Same(Node<'t>),
    /// Operands of `+`.
    Sum(Vec<Node<'t>>),
    /// At most one of the clauses runs.
    Choice(Vec<Clause<'t>>),
    Loop(Clause<'t>),
    /// Its item, and its `for` and `if` clauses, the outermost first.
    Comprehension(Node<'t>, Vec<Clause<'t>>),
    List,
    Spread(Node<'t>),
    Call(Call<'t>),
    /// `template % values`.
    Percent(Node<'t>, Node<'t>),
    /// An item or a slice of this.
    Part(Node<'t>),
    /// A variable, or a field of one.
    Name,
    /// `None`, `null` or `undefined`.
    Nothing,
    Assign(Node<'t>, Node<'t>),
    /// `+=`.
    Append(Node<'t>, Node<'t>),
    /// A key of an object, with its value.
    Entry(Node<'t>, Node<'t>),
    /// A keyword argument, with its value.
    Argument(Node<'t>, Node<'t>),
    Return,
    Raise,
    /// `break` or `continue`.
    Jump,
    Function,
    Class,
    Other,
}

pub struct Clause<'t> {
    pub kind: Logic,
    /// As it is written, such as `if c.tier == "premium"`.
    pub words: String,
    pub line: u32,
    /// The condition, or what is looped over.
    pub head: Option<Node<'t>>,
    pub body: Vec<Node<'t>>,
}

pub struct Call<'t> {
    /// All before the arguments.
    pub function: Node<'t>,
    /// What stands before the last dot.
    pub receiver: Option<Node<'t>>,
    pub name: &'t str,
    pub arguments: Vec<Node<'t>>,
}

/// Its named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    let all = node.named_children(&mut cursor);
    all.filter(|child| !child.is_extra() || child.is_error())
        .collect()
}

pub fn line_of(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

/// Code on one line.
pub fn quote(code: &str) -> String {
    let kept = &code[..code.floor_char_boundary(LONGEST_QUOTE)];
    one_line(kept) + if kept.len() < code.len() { "…" } else { "" }
}

pub fn of<'t>(node: Node<'t>, source: &'t str) -> Shape<'t> {
    known(node, source).unwrap_or(Shape::Other)
}

fn known<'t>(node: Node<'t>, source: &'t str) -> Option<Shape<'t>> {
    let field = |name: &str| node.child_by_field_name(name);
    let first = || children(node).into_iter().next();
    Some(match node.kind() {
        "parenthesized_expression"
        | "as_expression"
        | "satisfies_expression"
        | "non_null_expression" => Shape::Same(first()?),
        "binary_operator" | "binary_expression" | "boolean_operator" => {
            let (left, right) = (field("left")?, field("right")?);
            match operator(node)? {
                "+" => Shape::Sum(operands(node)),
                "%" => Shape::Percent(left, right),
                "&&" | "and" => Shape::Choice(vec![test("if", left, right, source)]),
                _ => return None,
            }
        }
        "conditional_expression" | "ternary_expression" => {
            let [a, b, otherwise] = children(node)[..] else {
                return None;
            };
            let is_python = node.kind() == "conditional_expression";
            let (condition, then) = if is_python { (b, a) } else { (a, b) };
            Shape::Choice(vec![test("if", condition, then, source), last(otherwise)])
        }
        "if_statement" => Shape::Choice(clauses_of_if(node, source)?),
        "case_clause" | "except_clause" | "catch_clause" | "switch_case" | "switch_default" => {
            Shape::Choice(vec![case(node, source)?])
        }
        "for_statement" | "for_in_statement" | "while_statement" => {
            let body = field("body").filter(|_| field("alternative").is_none())?;
            Shape::Loop(Clause {
                kind: Logic::Loop,
                words: heading(node, body, source),
                line: line_of(node),
                head: field("right").or(field("condition")),
                body: vec![body],
            })
        }
        "list_comprehension" | "generator_expression" => {
            let clause = |part: Node<'t>| Clause {
                kind: match part.kind() {
                    "if_clause" => Logic::If,
                    _ => Logic::Loop,
                },
                words: quote(&source[part.byte_range()]),
                line: line_of(part),
                head: children(part).pop(),
                body: Vec::new(),
            };
            let clauses = children(node).into_iter().skip(1).map(clause);
            Shape::Comprehension(field("body")?, clauses.collect())
        }
        "list" | "tuple" | "set" | "array" => Shape::List,
        "list_splat" | "spread_element" => Shape::Spread(first()?),
        "call" | "call_expression" => Shape::Call(call(node, source)?),
        "subscript" | "subscript_expression" => Shape::Part(first()?),
        "identifier" | "shorthand_property_identifier" => Shape::Name,
        "attribute" | "member_expression" => {
            let is_of_variable = matches!(field("object")?.kind(), "identifier" | "this");
            is_of_variable.then_some(Shape::Name)?
        }
        "none" | "null" | "undefined" => Shape::Nothing,
        "assignment" | "assignment_expression" => Shape::Assign(field("left")?, field("right")?),
        "variable_declarator" | "public_field_definition" => {
            Shape::Assign(field("name")?, field("value")?)
        }
        "augmented_assignment" | "augmented_assignment_expression" if operator(node)? == "+=" => {
            Shape::Append(field("left")?, field("right")?)
        }
        "pair" => Shape::Entry(field("key")?, field("value")?),
        "keyword_argument" => Shape::Argument(field("name")?, field("value")?),
        "return_statement" => Shape::Return,
        "raise_statement" | "throw_statement" | "assert_statement" => Shape::Raise,
        "break_statement" | "continue_statement" => Shape::Jump,
        "function_definition"
        | "lambda"
        | "function_declaration"
        | "function_expression"
        | "generator_function"
        | "generator_function_declaration"
        | "arrow_function"
        | "method_definition" => Shape::Function,
        "class_definition" | "class_declaration" | "abstract_class_declaration" => Shape::Class,
        _ => return None,
    })
}

/// Whether the code after these statements is never reached from them.
pub fn leaves(body: &[Node]) -> bool {
    let mut last = body.last().copied();
    while let Some(block) = last.filter(|it| matches!(it.kind(), "block" | "statement_block")) {
        last = children(block).pop();
    }
    let kinds = ["return_statement", "raise_statement", "throw_statement"];
    last.is_some_and(|statement| kinds.contains(&statement.kind()))
}

/// The expression that a function gives, if it does nothing else.
pub fn result_of(function: Node) -> Option<Node> {
    let body = function.child_by_field_name("body")?;
    let is_short = matches!(function.kind(), "arrow_function" | "lambda");
    (is_short && body.kind() != "statement_block").then_some(body)
}

fn operator<'t>(node: Node<'t>) -> Option<&'t str> {
    Some(node.child_by_field_name("operator")?.kind())
}

/// A long sum is a deep tree, so this does not recurse.
fn operands(mut sum: Node) -> Vec<Node> {
    let mut operands = Vec::new();
    while operator(sum) == Some("+")
        && let Some(left) = sum.child_by_field_name("left")
    {
        operands.extend(sum.child_by_field_name("right"));
        sum = left;
    }
    operands.push(sum);
    operands.reverse();
    operands
}

fn test<'t>(keyword: &str, condition: Node<'t>, body: Node<'t>, source: &str) -> Clause<'t> {
    let inner = match children(condition)[..] {
        [inner] if condition.kind() == "parenthesized_expression" => inner,
        _ => condition,
    };
    Clause {
        kind: match keyword {
            "if" => Logic::If,
            _ => Logic::ElseIf,
        },
        words: format!("{keyword} {}", quote(&source[inner.byte_range()])),
        line: line_of(condition),
        head: Some(condition),
        body: vec![body],
    }
}

fn last(body: Node) -> Clause {
    Clause {
        kind: Logic::Else,
        words: "else".to_owned(),
        line: line_of(body),
        head: None,
        body: vec![body],
    }
}

fn clauses_of_if<'t>(statement: Node<'t>, source: &str) -> Option<Vec<Clause<'t>>> {
    let tested = |keyword: &str, node: Node<'t>| {
        let condition = node.child_by_field_name("condition")?;
        let body = node.child_by_field_name("consequence")?;
        Some(test(keyword, condition, body, source))
    };
    let mut clauses = vec![tested("if", statement)?];
    let mut next = Some(statement);
    while let Some(statement) = next.take() {
        for part in children(statement) {
            match part.kind() {
                "elif_clause" => clauses.push(tested("elif", part)?),
                "else_clause" => match children(part).pop()? {
                    inner if inner.kind() == "if_statement" => {
                        clauses.push(tested("else if", inner)?);
                        next = Some(inner);
                    }
                    body => clauses.push(last(body)),
                },
                _ => {}
            }
        }
    }
    Some(clauses)
}

/// A case of a `match` or a `switch`, or what handles an exception.
fn case<'t>(node: Node<'t>, source: &str) -> Option<Clause<'t>> {
    let mut body = children(node);
    if node.kind().starts_with("switch") {
        body.retain(|part| Some(*part) != node.child_by_field_name("value"));
    } else {
        body = vec![body.pop()?];
    }
    // Control may come from the case above.
    let falls_into = |above: Node| {
        let statements = children(above);
        let ends = statements.last().map(Node::kind) == Some("break_statement");
        above.kind().starts_with("switch") && !ends && !leaves(&statements)
    };
    let mut words = heading(node, *body.first()?, source);
    let cases = node.parent()?;
    let has_cases = |it: &Node| matches!(it.kind(), "match_statement" | "switch_statement");
    if let Some(statement) = cases.parent().filter(has_cases) {
        words = format!("{} {words}", heading(statement, cases, source));
    }
    if node.prev_named_sibling().is_some_and(falls_into) {
        words += " or a case above";
    }
    Some(Clause {
        kind: Logic::If,
        words,
        line: line_of(node),
        head: None,
        body,
    })
}

/// What a statement says before its body.
fn heading(statement: Node, body: Node, source: &str) -> String {
    let mut cursor = statement.walk();
    let before = statement.children(&mut cursor);
    let before = before.take_while(|part| *part != body && part.kind() != ":");
    let last = before.filter(|part| !part.is_extra()).last();
    let end = last.map_or(body.start_byte(), |part| part.end_byte());
    quote(&source[statement.start_byte()..end])
}

fn call<'t>(node: Node<'t>, source: &'t str) -> Option<Call<'t>> {
    let function = node.child_by_field_name("function")?;
    let member = ["attribute", "property"]
        .into_iter()
        .find_map(|field| function.child_by_field_name(field));
    let arguments = node.child_by_field_name("arguments")?;
    Some(Call {
        function,
        receiver: member.and(function.child_by_field_name("object")),
        name: &source[member.unwrap_or(function).byte_range()],
        arguments: match arguments.kind() {
            "argument_list" | "arguments" => children(arguments),
            // A lone generator, or a tagged template.
            _ => vec![arguments],
        },
    })
}
