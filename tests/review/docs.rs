use promptscope::internals::checks::ALL;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/checks.md");
const MARKER: &str =
    "<!-- The rest is made from src/checks: UPDATE_DOCS=1 cargo test --test review docs -->\n";

#[test]
fn the_page_of_checks_is_current() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let mut made = format!(
        "{}{MARKER}\n| Check | Fires when |\n|---|---|\n",
        page.split_once(MARKER).unwrap().0
    );
    for check in ALL {
        made += &format!("| [`{0}`](#{0}) | {1} |\n", check.name, check.fires);
    }
    for check in ALL {
        made += &format!(
            "\n## {}\n\n{}\n\n```text\n{}\n```\n",
            check.name, check.rationale, check.example
        );
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PAGE, made).unwrap();
    }
    assert!(
        page == made,
        "docs/checks.md is out of date; run this test with UPDATE_DOCS=1"
    );
}

#[test]
fn a_module_uses_only_those_above_it_on_the_architecture_page() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    let first_cells = rows.map(|row| row.split('|').nth(1).unwrap());
    let order: Vec<&str> = first_cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect();
    let place = |name: &str| order.iter().position(|listed| *listed == name);
    let path_from_root = regex::Regex::new(r"\bcrate::(?:\{([^;]*)\}|(\w+))").unwrap();

    for entry in ignore::Walk::new(root.join("src")).map(Result::unwrap) {
        let file = entry.path().strip_prefix(root.join("src")).unwrap();
        if file.extension().is_none_or(|extension| extension != "rs")
            || file == "lib.rs"
            || file == "main.rs"
        {
            continue;
        }
        let module = file
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let own = place(module).unwrap_or_else(|| panic!("{module} is not on the page"));
        let source = std::fs::read_to_string(entry.path()).unwrap();
        let without_tests = source.split("#[cfg(test)]").next().unwrap();
        let code = without_tests
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        for found in path_from_root.captures_iter(&code.collect::<String>()) {
            for path in found.get(1).or(found.get(2)).unwrap().as_str().split(',') {
                let used = path.trim().split("::").next().unwrap();
                assert!(place(used) <= Some(own), "{} uses {used}", file.display());
            }
        }
    }
}

#[test]
fn the_skill_names_only_commands_and_options_that_exist() {
    let sandbox = crate::support::Sandbox::new();
    let skill = sandbox.run(&["skill"]).stdout;
    let lines = skill
        .lines()
        .filter_map(|line| line.trim().strip_prefix("promptscope "));
    let lines: Vec<&str> = lines.collect();
    assert!(lines.len() > 5 && skill.starts_with("---\nname: promptscope\n"));
    for line in lines {
        let mut words = line.split(' ').take_while(|word| *word != "--");
        let help = sandbox.run(&[words.next().unwrap(), "--help"]).stdout;
        for option in words.filter(|word| word.starts_with("--")) {
            assert!(help.contains(option), "{line}");
        }
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor_of = |heading: &str| {
        let mut anchor = heading.trim_start_matches(['#', ' ']).to_lowercase();
        anchor.retain(|it| it.is_alphanumeric() || " -_".contains(it));
        anchor.replace(' ', "-")
    };
    let files = [root.to_owned(), root.join("docs")]
        .into_iter()
        .flat_map(|folder| folder.read_dir().unwrap())
        .map(|entry| entry.unwrap().path());
    for page in files.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.parent().unwrap().join(path),
            };
            let broken = format!("{}: {}", page.display(), &found[0]);
            assert!(target.exists(), "{broken}");
            if let Some(anchor) = found.get(2) {
                let text = std::fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|it| anchor_of(it) == anchor.as_str()),
                    "{broken}"
                );
            }
        }
    }
}
